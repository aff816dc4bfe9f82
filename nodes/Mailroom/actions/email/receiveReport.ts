import { countOutput } from '../../../mail/mailbox/take';
import { emails, hintUnreadable } from '../../../shared/emailItem/unreadable';
import type { ActionRun } from '../ActionRun';
import type { TakenMail } from './itemReader';
import type { ReceiveRequest } from './receiveRequest';

/** A hint in the editor. An agent's model sees no hints, so it gets the message as a last item. */
export interface Note {
	message: string;
	type?: 'warning';
	only?: 'editor' | 'model';
}

/** What one request gave. */
export interface Received {
	taken: TakenMail[];
	/** The UIDs of mails to which the filter could not be applied. */
	undecided: string[];
	notes: Note[];
}

export interface ReceiveResult extends Received {
	request: ReceiveRequest;
}

const UIDS_NAMED = 5;

type Fate = 'flag' | 'skip' | 'delete';

function fateOf({ settings }: ReceiveRequest, { outcome, items }: TakenMail): Fate | undefined {
	if (!['unreadable', 'spared', 'withheld'].includes(outcome)) return undefined;
	if (items.length > 0) return 'flag';
	return outcome === 'unreadable' && settings.onUnreadable === 'delete' ? 'delete' : 'skip';
}

function undecidedNotes(run: ActionRun, results: ReceiveResult[]): Note[] {
	const uids = [...new Set(results.flatMap(({ undecided }) => undecided))];
	if (uids.length === 0) return [];
	const named = uids.slice(0, UIDS_NAMED).join(', ') + (uids.length > UIDS_NAMED ? ', …' : '');
	const message = `The filters could not be applied to ${emails(uids.length)} (UID ${named}), left unchanged on the server. The server does not hand such an email over, or it is above Max Email Size.`;
	run.log('warn', message);
	return [{ message, type: 'warning' }];
}

/** Logs the run and adds its hints. As a tool, it outputs the notes for the model as a last item. */
export function reportRun(run: ActionRun, results: ReceiveResult[]): void {
	const { host } = run;
	run.summary = `received ${emails(countOutput(results.flatMap(({ taken }) => taken)))}`;
	const notes = [...results.flatMap((result) => result.notes), ...undecidedNotes(run, results)];
	const distinct = [...new Map(notes.map((note) => [note.message, note])).values()];
	for (const { message, type, only } of distinct) if (only !== 'model') run.hint(message, type);

	const fates = results.flatMap(({ request, taken }) => taken.map((mail) => fateOf(request, mail)));
	for (const fate of ['flag', 'skip', 'delete'] as const) {
		hintUnreadable(host, fates.filter((other) => other === fate).length, fate);
	}
	const forModel = distinct.filter(({ only }) => only !== 'editor').map(({ message }) => message);
	if (forModel.length === 0 || !host.getNode().type.endsWith('Tool')) return;
	run.output(results.at(-1)!.request.index, [{ json: { note: forModel.join(' ') } }]);
}
