import type { IExecuteFunctions } from 'n8n-workflow';

import { toMailError } from '../../../mail/errors';
import { textAsHtml } from '../../../mail/html';
import { reviewedTool, runReviewedTool } from '../../../shared/n8n/reviewedTool';
import { readText } from '../../../shared/parameters/readValue';
import type { Draft, ItemInput, Skipped } from '../../items/draft';
import type { Result } from '../../items/result';
import { sendMany } from '../sendMany.operation';
import { withNote } from './requests';

export function isHumanReview(host: IExecuteFunctions): boolean {
	return host.getNode().type.endsWith('HitlTool');
}

/** An item's email, before it is made a request. */
export async function readDraft(input: ItemInput): Promise<Draft | Skipped> {
	const { host } = input.sending;
	if (!isHumanReview(host)) return await sendMany.readDraft(input);
	const draft = await sendMany.readDraft(withToolTextEscaped(input));
	const note = await describeEmail(host, readText(input.json.toolCallId));
	return 'skipped' in draft || !note ? draft : { ...draft, body: withNote(draft.body, note) };
}

/** The model wrote the call's input, so it must stay text. */
function withToolTextEscaped(input: ItemInput): ItemInput {
	if (!/html/i.test(readText(input.get('contentType')))) return input;
	const pieces = input
		.pieces('message')
		.map(({ code, text }) => ({ code, text: code?.includes('$tool') ? textAsHtml(text) : text }));
	return {
		...input,
		pieces: (path) => (path === 'message' ? pieces : input.pieces(path)),
		get: (path, fallback) =>
			path === 'message' ? pieces.map(({ text }) => text).join('') : input.get(path, fallback),
	};
}

/** For a call to Mailroom Send, whose input need not name any recipient. A dry run of it tells. */
async function describeEmail(host: IExecuteFunctions, callId: string): Promise<string | undefined> {
	let reason: string;
	try {
		const call = reviewedTool(host, callId);
		const { type, parameters } = call.node;
		if (!type.endsWith('.mailroomSendTool') || parameters.operation === 'testConnection') return;
		const options = { ...(parameters.options as object), dryRun: true };
		const [{ json }] = await runReviewedTool(host, call, { ...parameters, options });
		const { preview, response } = (json.request ?? json) as Result;
		if (preview) {
			const { to, cc, bcc, subject, attachments } = preview;
			const lines = { To: to, CC: cc, BCC: bcc, Subject: subject, Files: attachments || 'none' };
			const shown = Object.entries(lines).filter(([, value]) => value);
			const text = shown.map((line) => line.join(': ')).join('\n');
			return `If you approve, this email goes out:\n${text}`;
		}
		reason = readText(json.error) || response;
	} catch (error) {
		reason = toMailError(error).message;
	}
	return `It is not known who would get an email from this call, or with which files: ${reason}`;
}
