import { getHeapStatistics } from 'node:v8';
import type { IExecuteFunctions, INodeExecutionData } from 'n8n-workflow';

import { MailError } from '../../mail/errors';

const MB = 1024 * 1024;
/**
 * Heap that n8n needs for each character of a node's output, beside the items themselves. It joins
 * the execution's data into one text, of two bytes a character, to save it and to send it on.
 */
const BYTES_PER_CHARACTER = 6;
/** n8n writes and indexes each object on its own, which in small emails outweighs the text. */
const CHARACTERS_PER_OBJECT = 80;
/** V8 refuses to make a text of more than about 512 million characters. */
const MAX_CHARACTERS = 450 * MB;
/** Garbage can fill the heap for a moment, which is no reason to refuse a small run. */
const ALWAYS_FITS = 8 * MB;

/**
 * By node run and by execution, as n8n saves all passes of a loop together. An execution's cancel
 * signal is the one object that its nodes share.
 */
const charactersOf = new WeakMap<object, number>();

/** About the length of the value as JSON, and the like of what its objects cost. */
function lengthOf(value: unknown): number {
	if (typeof value === 'string') return value.length + 8;
	if (typeof value !== 'object' || value === null) return 8;
	let length = CHARACTERS_PER_OBJECT;
	for (const [key, part] of Object.entries(value)) length += key.length + lengthOf(part);
	return length;
}

function count(owner: object, characters: number): number {
	const total = (charactersOf.get(owner) ?? 0) + characters;
	charactersOf.set(owner, total);
	return total;
}

/** Counts `items` towards the execution, and throws before that grows large enough to crash n8n. */
export function assertItemsFit(host: IExecuteFunctions, items: INodeExecutionData[]): void {
	const execution = host.getExecutionCancelSignal() ?? host.helpers;
	const length = lengthOf(items);
	const inRun = count(host, length);
	const characters = count(execution, length);
	if (characters <= ALWAYS_FITS) return;
	const room = getHeapStatistics().total_available_size / BYTES_PER_CHARACTER;
	if (characters <= Math.min(room, MAX_CHARACTERS)) return;
	// The items of a run that fails are dropped, which leaves their room to later nodes.
	count(host, -inRun);
	count(execution, -inRun);
	const size = `more than ${Math.floor(characters / MB)} MB of text`;
	throw new MailError('OUTPUT_TOO_LARGE', `The emails, ${size}, would not fit n8n's memory`, {
		advice:
			"Take fewer emails in one execution (split an mbox into smaller files), set 'Output' to Simple or Compact, or give n8n more memory.",
	});
}
