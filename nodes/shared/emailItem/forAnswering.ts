import { hash } from 'node:crypto';
import type { FunctionsBase, IBinaryData, IDataObject, NodeTypeAndVersion } from 'n8n-workflow';

import type { BodyPart, Message, ParseOptions } from '../../mail/message';
import type { ReceiveSettings } from './settings';

/*
 * Only the full item holds all that Reply and Forward need. A receiving node therefore looks at the
 * nodes after it, and adds what they would miss as binary data, which leaves the JSON as it is.
 */

/** The whole body. For a compact item, the entry also has the keys `cc`, `replyTo` and `references`. */
export const BODY_PROPERTY = 'body';

export function messageHash(message: unknown): string {
	return hash('sha1', String(message), 'base64');
}

/** False once a node has rewritten the item's `message`, which then wins over the binary. */
export function isBodyOf(body: IBinaryData, json: IDataObject): boolean {
	return body.messageHash === messageHash(json.message);
}

type Host = Pick<FunctionsBase, 'getMode' | 'getNode' | 'getChildNodes' | 'getParentNodes'>;

const known = new WeakMap<Host, Set<unknown>>();

/** The operations of the Mailroom Send nodes after this node, those that are an agent's tools included. */
function laterOperations(host: Host): Set<unknown> {
	if (known.has(host)) return known.get(host)!;
	const options = { includeNodeParameters: true };
	const toolsOf = ({ name }: NodeTypeAndVersion): NodeTypeAndVersion[] =>
		host.getParentNodes(name, { ...options, connectionType: 'ai_tool' });
	const senders = host
		.getChildNodes(host.getNode().name, options)
		.flatMap((node) => [node, ...toolsOf(node)])
		.filter(({ type, disabled }) => !disabled && /\.mailroomSend(Tool)?$/.test(type));
	known.set(host, new Set(senders.map(({ parameters }) => parameters?.operation)));
	return known.get(host)!;
}

export function isForwarded(host: Host): boolean {
	return laterOperations(host).has('forward');
}

/** A Forward needs the HTML, which only a detailed parse gives. */
export function parseOptionsFor(
	host: Host,
	{ parse }: Pick<ReceiveSettings, 'parse'>,
): ParseOptions {
	return isForwarded(host) ? { ...parse, detailed: true } : parse;
}

/** The body that a later Reply or Forward needs, where the item's JSON does not hold it. */
export function missingBody(
	host: Host,
	{ body, detail }: Message,
	{ output }: ReceiveSettings,
): BodyPart | undefined {
	if (output === 'full') return undefined;
	const html = isForwarded(host) && detail?.html;
	if (html && (output === 'compact' || html !== body.content)) {
		return { contentType: 'text/html', content: html };
	}
	// An email of which only the headers were read can be answered, but has no body to forward.
	const needsText = isForwarded(host) ? detail : laterOperations(host).has('reply');
	if (!needsText) return undefined;
	if (output === 'compact') return { contentType: 'text/plain', content: detail?.text ?? '' };
	// In the editor, this shows a Forward that there is no HTML, and that none was left out.
	return isForwarded(host) && !html && host.getMode?.() === 'manual' ? body : undefined;
}
