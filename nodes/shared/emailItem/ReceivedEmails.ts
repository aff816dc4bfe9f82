import type { IBinaryKeyData, IDataObject, IExecuteFunctions, INode } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import type { UidAddress } from '../../mail/mailbox/locate';
import { Pairing, type Step } from '../n8n/pairing';
import { readText } from '../parameters/readValue';

/** An email that an earlier node received, at the place where the workflow last put it. */
export interface ReceivedEmail {
	json: IDataObject;
	binary: IBinaryKeyData;
	/** Mailroom Trigger delivered it in this execution. */
	fromTrigger: boolean;
}

/** The emails that are found by following an item's pairing back through the earlier nodes. */
interface Trail {
	/** The nearest email on each branch. */
	emails: ReceivedEmail[];
	/** The trails that lead further back, to emails that were received earlier. */
	behind: Trail[];
	/** A node that did not pair its output with its input. */
	brokenAt?: string;
}

export function isReceived(json: IDataObject): boolean {
	return 'id' in json && 'messageId' in json && 'kind' in json;
}

/** Workflows often put an ID of their own in the field `id`. */
export function mailIdOf({ id }: IDataObject): string | undefined {
	return typeof id === 'string' && /^[0-9a-f]{32}$/.test(id) ? id : undefined;
}

/** What `locate` needs to find an item's email in `folder`, and to tell that it is the same email. */
export function addressOf(json: IDataObject, folder = readText(json.folder)): UidAddress {
	const textOf = (value: unknown): string | undefined =>
		typeof value === 'string' ? value : undefined;
	const [id, uidValidity] = [mailIdOf(json), readText(json.uidValidity)];
	const ownFolder = textOf(json.folder);
	// Without an ID or a UIDVALIDITY the item was not received, and its `folder` can mean anything.
	const folderOverridden = Boolean((id ?? uidValidity) && ownFolder) && ownFolder !== folder;
	const origin = { id, folder: ownFolder, folderOverridden, messageId: textOf(json.messageId) };
	return { uid: readText(json.uid), uidValidity, origin };
}

/** Finds the emails that input items come from, by n8n's item pairing. Make one for each run. */
export class ReceivedEmails {
	private readonly pairing: Pairing;
	private readonly trails = new Map<Step, Trail>();
	private readonly inputTrails: Trail[] = [];
	private readonly namesOnTrail = new Map<Trail, Map<string, ReceivedEmail[]>>();
	private toolResults?: Trail;
	private wholeExecution?: Trail;
	private appended?: Set<string>;

	/** `accepts` can pass over some emails, such as those that Parse read from a file. */
	constructor(
		private readonly host: IExecuteFunctions,
		private readonly accepts: (json: IDataObject) => boolean = () => true,
	) {
		this.pairing = new Pairing(host);
	}

	/** The one email that an input item comes from. Throws if there is none, or several. */
	of(index: number): ReceivedEmail {
		const { emails, brokenAt } = this.inputTrail(index);
		if (emails.length === 1) return emails[0];
		if (emails.length > 1) {
			throw new MailError('INVALID_INPUT', `Item ${index} comes from ${emails.length} emails`, {
				advice:
					'An earlier node, such as Aggregate or Merge, joined them. Connect this node where each email is still an item of its own.',
			});
		}
		throw new MailError('INVALID_INPUT', `Item ${index} does not come from a received email`, {
			advice: brokenAt
				? `The node '${brokenAt}' does not tell which input item each of its items comes from. In a Code node, set 'pairedItem' on each item.`
				: 'Put Mailroom Trigger, or a Mailroom node that gets emails, before this node.',
		});
	}

	/** Every email that an input item comes from: none, one or several. */
	allOf(index: number): ReceivedEmail[] {
		return this.inputTrail(index).emails;
	}

	/**
	 * The emails whose `uid`, `id` or `messageId` is `name`: those of `namedNear`, or else any that a node of
	 * the execution gave. A UID can be that of emails in several folders.
	 */
	named(index: number, name: string): ReceivedEmail[] {
		const near = this.namedNear(index, name);
		return near.length > 0 ? near : this.namedAnywhere(name);
	}

	/** The emails of that name on the input item's trail, or among what a tool has shown to an agent. */
	namedNear(index: number, name: string): ReceivedEmail[] {
		const behind = this.namedOn(this.inputTrail(index), name);
		const shown = this.namedOn((this.toolResults ??= this.allGiven('agent')), name);
		return [
			...behind,
			...shown.filter((one) => !behind.some((other) => placeOf(one.json) === placeOf(other.json))),
		];
	}

	namedAnywhere(name: string): ReceivedEmail[] {
		return this.namedOn((this.wholeExecution ??= this.allGiven('main')), name);
	}

	/** Whether these fields are the place of an email that Append has stored, not of a received one. */
	isAppended(json: IDataObject): boolean {
		if (!json.uidValidity || isReceived(json)) return false;
		const isAppend = (node: INode): boolean =>
			isMailroom(node) && node.parameters.operation === 'append';
		this.appended ??= new Set(
			Array.from(this.pairing.given('main', isAppend), ({ item }) => placeOf(item.json)),
		);
		return this.appended.has(placeOf({ ...json, id: undefined }));
	}

	private allGiven(to: 'main' | 'agent'): Trail {
		// What this Move has moved has new UIDs, which would only make the next UID ambiguous.
		const { name, parameters } = this.host.getNode();
		const isMove = ['move', 'moveToTrash'].includes(readText(parameters.operation));
		const steps = [...this.pairing.given(to, (node) => !isMove || node.name !== name)];
		return {
			emails: [],
			behind: steps.filter((step) => this.isEmail(step)).map((step) => this.trail(step)),
		};
	}

	private namedOn(trail: Trail, name: string): ReceivedEmail[] {
		if (!this.namesOnTrail.has(trail)) this.namesOnTrail.set(trail, byName(trail));
		return this.namesOnTrail.get(trail)!.get(bare(name)) ?? [];
	}

	private inputTrail(index: number): Trail {
		return (this.inputTrails[index] ??= joined(
			this.pairing.input(index).map((step) => this.trail(step)),
		));
	}

	/** Without recursion, as a loop in the workflow can make a trail of any length. */
	private trail(start: Step): Trail {
		const entered = new Set<Step>();
		for (const stack = [start]; !this.trails.has(start);) {
			const step = stack.at(-1)!;
			const before = this.pairing.before(step);
			if (!entered.has(step)) {
				entered.add(step);
				for (const one of before ?? []) {
					if (!this.trails.has(one) && !entered.has(one)) stack.push(one);
				}
				continue;
			}
			stack.pop();
			const trail = before
				? joined(before.flatMap((one) => this.trails.get(one) ?? []))
				: { emails: [], behind: [], brokenAt: step.nodeName };
			this.trails.set(
				step,
				this.isEmail(step) ? { emails: [this.emailAt(step, trail)], behind: [trail] } : trail,
			);
		}
		return this.trails.get(start)!;
	}

	private isEmail({ item }: Step): boolean {
		return isReceived(item.json) && this.accepts(item.json);
	}

	/** An email that a node passed on keeps the fields and files that the node dropped. */
	private emailAt({ item, nodeName }: Step, trail: Trail): ReceivedEmail {
		const { json, binary = {} } = item;
		const node = this.pairing.node(nodeName);
		const id = mailIdOf(json);
		const earlier = trail.emails.find((email) =>
			id ? email.json.id === id : email.json.messageId === json.messageId,
		);
		const fromTrigger = Boolean(node?.type.endsWith('.mailroomTrigger'));
		if (!earlier) return { json, binary, fromTrigger };

		const merged: IDataObject = { ...earlier.json, ...json, id: earlier.json.id };
		// Workflows put a folder of their own in `folder`, such as the one to move the email to.
		const hasMoved =
			isMailroom(node) ||
			['uid', 'uidValidity'].some(
				(name) => readText(merged[name]) !== readText(earlier.json[name]),
			);
		return {
			json: hasMoved ? merged : { ...merged, folder: earlier.json.folder },
			binary: Object.keys(binary).length > 0 ? binary : earlier.binary,
			fromTrigger: earlier.fromTrigger,
		};
	}
}

function isMailroom(node?: INode): boolean {
	return Boolean(node?.type.endsWith('.mailroom'));
}

function placeOf({ id, uid, uidValidity, folder }: IDataObject): string {
	return JSON.stringify([id, uid, uidValidity, folder].map(readText));
}

/** Every email on a trail, the nearest first, under its ID, its UID and its Message-ID. */
function byName(start: Trail): Map<string, ReceivedEmail[]> {
	const names = new Map<string, ReceivedEmail[]>();
	const places = new Set<string>();
	const trails = new Set([start]);
	for (const { emails, behind } of trails) {
		for (const trail of behind) trails.add(trail);
		for (const email of emails) {
			const { id, uid, messageId } = email.json;
			if (places.has(placeOf(email.json))) continue;
			places.add(placeOf(email.json));
			for (const name of new Set([id, uid, messageId].map(bare))) {
				if (name) names.set(name, [...(names.get(name) ?? []), email]);
			}
		}
	}
	return names;
}

function bare(name: unknown): string {
	return readText(name).replace(/^<(.*)>$/, '$1');
}

/** Where branches meet. The items of one email, such as one for each attachment, count as one. */
function joined(all: Trail[]): Trail {
	const trails = [...new Set(all)];
	if (trails.length === 1) return trails[0];
	const emails = new Map<string, ReceivedEmail>();
	for (const email of trails.flatMap((trail) => trail.emails)) {
		const key = JSON.stringify([email.json.id, email.json.messageId]);
		const first = emails.get(key);
		emails.set(key, first ? withFilesOf(first, email) : email);
	}
	const brokenAt = trails.find((trail) => trail.brokenAt)?.brokenAt;
	return { emails: [...emails.values()], behind: trails, brokenAt };
}

/** With one item for each attachment, every item calls its file `attachment_0`. */
function withFilesOf(email: ReceivedEmail, other: ReceivedEmail): ReceivedEmail {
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
