import { isBriefFault, withRetries } from '../backOff';
import { type MailError, toMailError } from '../errors';
import type { FolderWriter } from './FolderWriter';

const RETRIES = { times: 2, firstMs: 800, mayPass: isBriefFault };
/** How long no copy is tried after an outage. It doubles, as a silent server holds up the sending. */
const FIRST_REST_MS = 30_000;

type Warn = (warning: string) => void;

/** Puts copies in the Sent folder. The email has gone by then, so a failure is only a warning. */
export class SentCopies {
	private writer?: Promise<FolderWriter>;
	/** When to connect again after a failure. Never after a refused sign-in: that locks accounts. */
	private restsUntil = Infinity;
	private restMs = FIRST_REST_MS;
	private readonly saving = new Set<Promise<void>>();

	constructor(
		private readonly open: () => Promise<FolderWriter>,
		private readonly signal?: AbortSignal,
	) {}

	/** Signs in to IMAP while SMTP does. A failure is told later, with each copy. */
	connectEarly(): void {
		this.currentWriter().catch(() => {});
	}

	/** Resolves when the copy is in line, so that the next email does not wait for it. */
	async save(chunks: Buffer[], warn: Warn): Promise<void> {
		const raw = Buffer.concat(chunks);
		const fail = (error: unknown): void =>
			warn(`The email was sent, but its copy was not saved: ${toMailError(error).message}`);
		await this.currentWriter().then(async (writer) => {
			await writer.room();
			const saving = this.store(writer, raw).catch(fail);
			this.saving.add(saving);
			void saving.then(() => this.saving.delete(saving));
		}, fail);
	}

	/** Every warning has been given when this resolves. */
	async close(): Promise<void> {
		await Promise.all(this.saving);
		await this.writer?.then((writer) => writer.close()).catch(() => {});
	}

	private async store(writer: FolderWriter, raw: Buffer): Promise<void> {
		const first = await writer.append(raw);
		const wasCutOff = first.error && first.error === writer.failure;
		const { error } = wasCutOff ? await (await this.currentWriter()).append(raw) : first;
		if (error) throw error;
	}

	private async currentWriter(): Promise<FolderWriter> {
		if (Date.now() >= this.restsUntil) this.writer = undefined;
		const opening = (this.writer ??= this.connect());
		const writer = await opening;
		if (!mayPass(writer.failure)) return writer;
		if (this.writer === opening) this.writer = undefined;
		return await (this.writer ??= this.connect());
	}

	private async connect(): Promise<FolderWriter> {
		this.restsUntil = Infinity;
		try {
			return await withRetries(this.open, { ...RETRIES, signal: this.signal });
		} catch (error) {
			if (mayPass(toMailError(error))) this.restsUntil = Date.now() + this.restMs;
			this.restMs *= 2;
			throw error;
		}
	}
}

function mayPass(error?: MailError): boolean {
	return error?.category === 'connection';
}
