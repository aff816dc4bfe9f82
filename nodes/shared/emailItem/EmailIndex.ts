import type { IBinaryKeyData, IDataObject, INode, ITaskData } from 'n8n-workflow';

import type { Pairing, Step } from '../n8n/pairing';
import { readText } from '../parameters/readValue';

/** An email that an earlier node received, at the place where the workflow last put it. */
export interface ReceivedEmail {
	json: IDataObject;
	binary: IBinaryKeyData;
	/** Mailroom Trigger delivered it in this execution. */
	fromTrigger: boolean;
	/** The Mailroom node or trigger of this execution that first gave it. */
	receivedBy?: string;
	/** The Mailroom node or tool that last moved it. */
	movedBy?: string;
}

export const IDENTITY = ['id', 'messageId', 'uid'];

export function isReceived(json: IDataObject): boolean {
	return 'id' in json && 'messageId' in json && 'kind' in json;
}

/** The same for all the items of one email, wherever it is. */
export function keyOf({ id, messageId }: IDataObject): string {
	return `${id} ${messageId}`;
}

/** One email at one place. Its `folder` is left out, as workflows write over that. */
export function placeKeyOf(json: IDataObject): string {
	return `${keyOf(json)} ${json.uid} ${json.uidValidity}`;
}

export function bare(name: unknown): string {
	return readText(name).replace(/^<(.*)>$/, '$1');
}

/** The operation of a Mailroom node or tool, and `''` for any other node. */
export function operationOf(node?: INode): string {
	if (!node || !/\.mailroom(Tool)?$/.test(node.type)) return '';
	return readText(node.parameters.operation) || 'getMany';
}

function placeOf({ uid, uidValidity, folder }: IDataObject): IDataObject {
	return { uid: readText(uid), uidValidity: readText(uidValidity), folder };
}

/** The email of a step's item. If it is an `earlier` one, it keeps the fields and files that were dropped. */
export function emailAt({ item, node }: Step, earlier?: ReceivedEmail): ReceivedEmail {
	const { json, binary = {} } = item;
	if (!earlier) {
		const type = node?.type ?? '';
		const receivedBy = /\.mailroom(Trigger)?$/.test(type) ? node?.name : undefined;
		return { json, binary, fromTrigger: type.endsWith('.mailroomTrigger'), receivedBy };
	}
	const merged: IDataObject = { ...earlier.json, ...json, id: earlier.json.id };
	// Workflows put a folder of their own in `folder`, such as the one to move the email to.
	const hasMoved =
		operationOf(node) !== '' ||
		['uid', 'uidValidity'].some((name) => readText(merged[name]) !== readText(earlier.json[name]));
	const { body } = earlier.binary;
	return {
		...earlier,
		json: hasMoved ? merged : { ...merged, folder: earlier.json.folder },
		binary: Object.keys(binary).length > 0 ? { ...(body && { body }), ...binary } : earlier.binary,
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

const indexes = new WeakMap<object, EmailIndex>();

/** Every email that the nodes and tools of one execution have given, on whichever branch. */
export class EmailIndex {
	/** The place keys of the emails that a tool has shown to an agent. */
	readonly shown = new Set<string>();
	private readonly latest = new Map<string, { email: ReceivedEmail; run?: ITaskData }>();
	/** Under its `id`, `uid` and `messageId`: each email at each place that it has had. */
	private readonly byName = new Map<string, Map<string, ReceivedEmail>>();
	/** Where the last Move has left each email. */
	private readonly moved = new Map<string, IDataObject>();
	/** The places that Append gave, and the Message-IDs that Mailroom Send gave. */
	private readonly made = new Set<string>();
	private readonly runs = new WeakSet<ITaskData>();

	/** Each run is read once, so that a pass of a loop does not read all the earlier passes again. */
	static of(pairing: Pairing): EmailIndex {
		const index = indexes.get(pairing.results.runData) ?? new EmailIndex();
		indexes.set(pairing.results.runData, index);
		const steps = pairing.given((_, run) => !index.runs.has(run) && Boolean(index.runs.add(run)));
		for (const step of steps) index.add(step);
		return index;
	}

	/** The latest place comes last. A UID can be that of emails in several folders. */
	named(name: string): ReceivedEmail[] {
		return [...(this.byName.get(bare(name))?.values() ?? [])];
	}

	/** The email where a Move has left it, also one in another branch or an earlier pass of a loop. */
	atLatestPlace(email: ReceivedEmail): ReceivedEmail {
		return { ...email, json: { ...email.json, ...this.moved.get(keyOf(email.json)) } };
	}

	/** Whether these fields are the place of an email that Append has stored, not of a received one. */
	isAppended(json: IDataObject): boolean {
		return !isReceived(json) && this.made.has(JSON.stringify(placeOf(json)));
	}

	isSent(messageId: string): boolean {
		return this.made.has(messageId);
	}

	add(step: Step): void {
		const { item, node, origin, isShownToAgent } = step;
		const { json } = item;
		const operation = operationOf(node);
		if (operation === 'append' && json.uidValidity) this.made.add(JSON.stringify(placeOf(json)));
		if (node?.type.endsWith('.mailroomSend')) this.made.add(bare(json.messageId));
		if (!isReceived(json)) return;
		const [key, place] = [keyOf(json), placeKeyOf(json)];
		if (isShownToAgent) this.shown.add(place);

		const last = this.latest.get(key);
		// Other nodes may write over `uid` or `folder`. Only a Move in a sub-workflow changes both.
		const isPassedOn = last && !operation && !node?.type.endsWith('.mailroomTrigger');
		const isKnownPlace = this.byName.get(bare(json.id))?.has(place);
		if (isPassedOn && (isKnownPlace || json.folder === last.email.json.folder)) return;
		// The cut text that a Compact search shows to an agent must not replace the whole one.
		const isCut = last && isShownToAgent && !('replyTo' in json);
		let email = emailAt(isCut ? { ...step, item: { json: placeOf(json) } } : step, last?.email);
		if (origin && origin.run === last?.run) email = withFilesOf(last.email, email);
		if (operation.startsWith('move') && !node?.disabled) {
			email.movedBy = step.nodeName;
			// Engine 2.0 gives every run the time 0, so that the last Move is not known.
			if (origin?.run.startTime !== 0) this.moved.set(key, placeOf(json));
		}
		if (!isPassedOn) this.latest.set(key, { email, run: origin?.run });
		for (const name of IDENTITY.map((field) => bare(json[field])).filter(Boolean)) {
			this.byName.set(name, (this.byName.get(name) ?? new Map()).set(place, email));
		}
	}
}
