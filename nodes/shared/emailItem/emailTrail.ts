import type { IBinaryKeyData, IDataObject } from 'n8n-workflow';

import type { Placeholder } from '../n8n/itemFacts';
import type { Step } from '../n8n/pairing';
import { readText } from '../parameters/readValue';

/** An email that an earlier node received, at the place where the workflow last put it. */
export interface ReceivedEmail {
	json: IDataObject;
	binary: IBinaryKeyData;
	/** Mailroom Trigger delivered it in this execution. */
	fromTrigger: boolean;
	/** The Mailroom node or trigger of this execution that first gave it. */
	receivedBy?: string;
}

/** What is found by following an item's pairing back through the earlier nodes. */
export interface Trail {
	/** The nearest email on each branch. */
	emails: ReceivedEmail[];
	/** The trails that lead further back, to emails that were received earlier. */
	behind: Trail[];
	/** A node that did not pair its output with its input. */
	brokenAt?: string;
	/** The nearest item that n8n may have paired by its position alone. */
	guess?: Step;
	/** `emails` rests on that guess, as no item since has named its email. */
	isGuessed?: boolean;
	placeholder?: Placeholder;
}

/** Emails under their `id`, `uid` and `messageId`. */
export type Index = Map<string, ReceivedEmail[]>;

export const IDENTITY = ['id', 'messageId', 'uid'];
/** A trail that joins more branches than this is searched through an index. */
export const WIDE = 8;

/** The same for all the items of one email, wherever it is. */
export function keyOf({ id, messageId }: IDataObject): string {
	return `${id} ${messageId}`;
}

export function placeOf(json: IDataObject): string {
	return JSON.stringify([json.id, json.uid, json.uidValidity, json.folder].map(readText));
}

export function bare(name: unknown): string {
	return readText(name).replace(/^<(.*)>$/, '$1');
}

export function isNamed({ json }: ReceivedEmail, name: string): boolean {
	return bare(name) !== '' && IDENTITY.some((field) => bare(json[field]) === bare(name));
}

/** The first email of each key. */
export function distinct(
	emails: ReceivedEmail[],
	key: (json: IDataObject) => string,
): ReceivedEmail[] {
	const seen = new Set<string>();
	return emails.filter(({ json }) => !seen.has(key(json)) && seen.add(key(json)));
}

/** Every email on a trail, the nearest first. */
export function allOn(start: Trail): ReceivedEmail[] {
	const trails = new Set([start]);
	for (const { behind } of trails) for (const trail of behind) trails.add(trail);
	const lists = new Set([...trails].map(({ emails }) => emails));
	return distinct([...lists].flat(), placeOf);
}

export function indexOf(emails: ReceivedEmail[]): Index {
	const index: Index = new Map();
	for (const email of emails) {
		for (const name of new Set(IDENTITY.map((field) => bare(email.json[field])))) {
			if (!index.has(name)) index.set(name, []);
			if (name) index.get(name)!.push(email);
		}
	}
	return index;
}

const keyed = new WeakMap<ReceivedEmail[], Map<string, ReceivedEmail>>();

/** Remembered, as thousands of items can share one list. */
export function byKey(emails: ReceivedEmail[]): Map<string, ReceivedEmail> {
	if (!keyed.has(emails)) keyed.set(emails, new Map(emails.map((one) => [keyOf(one.json), one])));
	return keyed.get(emails)!;
}

/** Where branches meet. The items of one email, such as one for each attachment, count as one. */
export function joined(all: Trail[]): Trail {
	const trails = [...new Set(all)];
	if (trails.length === 1) return trails[0];
	const lists = trails.map(({ emails }) => emails);
	// A total over all emails, merged back into each of them, must not cost a copy of the list each.
	const whole = lists.find((list) => list.length > WIDE);
	const isWithin = (list: ReceivedEmail[]): boolean =>
		list === whole || list.every(({ json }) => byKey(whole!).has(keyOf(json)));
	const emails = new Map<string, ReceivedEmail>();
	const isWhole = whole && lists.every(isWithin);
	for (const email of isWhole ? [] : lists.flat()) {
		const first = emails.get(keyOf(email.json));
		emails.set(keyOf(email.json), first ? withFilesOf(first, email) : email);
	}
	return {
		emails: isWhole ? whole : [...emails.values()],
		behind: trails,
		brokenAt: trails.find((trail) => trail.brokenAt)?.brokenAt,
		guess: trails.find((trail) => trail.guess)?.guess,
		isGuessed: trails.some((trail) => trail.isGuessed),
		placeholder: trails.every((trail) => trail.placeholder) ? trails[0]?.placeholder : undefined,
	};
}

/** With one item for each attachment, every item calls its file `attachment_0`. */
export function withFilesOf(email: ReceivedEmail, other: ReceivedEmail): ReceivedEmail {
	const binary = { ...email.binary };
	for (const [name, file] of Object.entries(other.binary)) {
		const isKnown = Object.values(binary).some(
			({ id, data, fileName }) =>
				id === file.id && data === file.data && fileName === file.fileName,
		);
		if (isKnown || (name === 'raw' && binary.raw)) continue;
		let free = name;
		for (let number = 0; free in binary; number++) free = `attachment_${number}`;
		binary[free] = file;
	}
	return { ...email, binary };
}

/** An email that a node passed on keeps the fields and files that the node dropped. */
export function passedOn(
	earlier: ReceivedEmail,
	{ json, binary }: ReceivedEmail,
	isMailroom: boolean,
): ReceivedEmail {
	const merged: IDataObject = { ...earlier.json, ...json, id: earlier.json.id };
	// Workflows put a folder of their own in `folder`, such as the one to move the email to.
	const hasMoved =
		isMailroom ||
		['uid', 'uidValidity'].some((name) => readText(merged[name]) !== readText(earlier.json[name]));
	const { body } = earlier.binary;
	return {
		...earlier,
		json: hasMoved ? merged : { ...merged, folder: earlier.json.folder },
		binary: Object.keys(binary).length > 0 ? { ...(body && { body }), ...binary } : earlier.binary,
	};
}
