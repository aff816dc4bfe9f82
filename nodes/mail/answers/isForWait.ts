import type { RawMail } from '../mailbox/mailbox';
import { parseHead, parseOne } from '../parse/parseMessages';
import type { Database } from '../store/Store';
import { pressedButton } from './buttons';
import { effectOf, emailId, isAutomatic, PARSE } from './replies';
import { isRequest, returnedToken, tokenOf } from './token';
import { OPEN_WAITS, type Request, REQUESTS } from './waits';

/** A tag as it is, or a header in which it may be encoded. */
const MAY_HAVE_TOKEN = /\[ref:|<ref\.|=\?/i;

/**
 * For a trigger: whether an email is a request of this workflow's, a button's email, a machine's
 * answer, or a reply that its wait has recorded or is about to. Only one with a token costs a query.
 */
export async function isForWait(
	database: Database,
	workflowId: string,
	mail: RawMail,
	liveExecutions: (ids: string[]) => Promise<{ size: number }>,
): Promise<boolean> {
	const { bytes } = mail;
	const end = bytes.indexOf('\r\n\r\n');
	const header = bytes.subarray(0, end < 0 ? undefined : end + 4);
	const mayHaveToken = MAY_HAVE_TOKEN.test(header.toString('latin1')) || bytes.includes('<ref.');
	if (!mayHaveToken) return false;
	const head = await parseHead(header, PARSE);
	const token = (head.kind === 'bounce' && returnedToken(bytes)) || tokenOf(head);
	const [row] = token ? await database.listAll<Request>(REQUESTS + token) : [];
	if (!row?.value.workflows.includes(workflowId)) return false;
	const { owner, key, value: known } = row;
	if ((head.kind !== 'bounce' && isRequest(head)) || pressedButton(head, known.token)) return true;

	const message = await parseOne(bytes, PARSE);
	// A new run would send a new request, which the machine would answer again.
	const isMachine = message.kind === 'bounce' || isAutomatic(message);
	const store = database.storeOf(owner);
	// A stopped execution leaves its wait's row for some seconds, and nobody would read the answer.
	const { executionId } = known;
	const hasEnded = executionId && (await liveExecutions([executionId])).size === 0;
	if (hasEnded && (await store.list(`${OPEN_WAITS}${executionId}.`, 1)).size > 0) return isMachine;

	const [id, effect] = [emailId(message), effectOf(known, mail, message)];
	let isCounted = false;
	await store.update<Request>([key], (rows) => {
		const request = rows.get(key) ?? known;
		const { counted = [], replies } = request;
		isCounted = counted.includes(id) || replies.some((reply) => reply.id === id);
		const isOver = request.answer ?? (request.isEndInSight || request.openUntil < Date.now());
		if (isCounted || isOver || !effect) return undefined;
		isCounted = true;
		// Only the wait decides, as its credential says whose sender check to trust.
		const isEndInSight = effect(request).answer !== undefined;
		return { set: [[key, { ...request, isEndInSight, counted: [...counted, id] }]] };
	});
	return isCounted || isMachine;
}
