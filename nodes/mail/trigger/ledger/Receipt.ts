import type { RowStore } from '../../store/rowStore';
import type { MailOutcome } from '../ports';
import { receiptRow } from './rowNames';
import { setCount, StoredNumber } from './rowNumbers';

const ALL_WHOLE = 1;
const SEE_EACH_MAIL = 2;
/** Stored as the position in this list, so a whole mail needs no row. */
const OUTCOMES = ['whole', 'unreadable', 'filtered'] as const;

/** What an execution in another process tells the trigger about one batch. */
export class Receipt {
	constructor(
		private readonly store: RowStore,
		private readonly batchId: string,
	) {}

	async writeOutcomes(outcomes: MailOutcome[]): Promise<void> {
		for (const [index, outcome] of outcomes.entries()) {
			if (outcome === 'whole') continue;
			await setCount(this.store, this.row(index), OUTCOMES.indexOf(outcome));
		}
		const allWhole = outcomes.every((outcome) => outcome === 'whole');
		await setCount(this.store, this.row('batch'), allWhole ? ALL_WHOLE : SEE_EACH_MAIL);
	}

	/** Undefined if the execution never got as far as its items. */
	async readOutcomes(size: number): Promise<MailOutcome[] | undefined> {
		const summary = await this.store.count(this.row('batch'));
		if (summary === 0) return undefined;
		const outcomes: MailOutcome[] = [];
		for (let index = 0; index < size; index++) {
			outcomes.push(OUTCOMES[summary === ALL_WHOLE ? 0 : await this.store.count(this.row(index))]);
		}
		return outcomes;
	}

	/** The seconds after which n8n ends the execution. It exists once such an execution has begun. */
	async timeLimit(): Promise<StoredNumber> {
		return await StoredNumber.read(this.store, this.row('timeLimit'));
	}

	async discard(outcomes: MailOutcome[] = []): Promise<void> {
		await this.store.clear(this.row('batch'));
		await (await this.timeLimit()).clear();
		for (const [index, outcome] of outcomes.entries()) {
			if (outcome !== 'whole') await this.store.clear(this.row(index));
		}
	}

	private row(name: string | number): string {
		return receiptRow(this.batchId, String(name));
	}
}
