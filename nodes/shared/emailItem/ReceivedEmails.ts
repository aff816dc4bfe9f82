import type { IDataObject, IExecuteFunctions, INode } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import type { UidAddress } from '../../mail/mailbox/locate';
import {
	branchesOn,
	mayBeGuessed,
	nodesReadBy,
	type Placeholder,
	placeholderAt,
} from '../n8n/itemFacts';
import { Pairing, type Step } from '../n8n/pairing';
import { readText } from '../parameters/readValue';
import {
	allOn,
	bare,
	byKey,
	distinct,
	IDENTITY,
	indexOf,
	isNamed,
	joined,
	keyOf,
	passedOn,
	placeOf,
	WIDE,
	withFilesOf,
	type Index,
	type ReceivedEmail,
	type Trail,
} from './emailTrail';

export type { ReceivedEmail };

const FOLLOWS_PAIRING = /\$\(\s*(['"`])(.*?)\1\s*\)\s*\.(?:item|itemMatching|pairedItem)\b/g;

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

/** Finds the email that each input item means: the one that it names, or else comes from. Make one for each run. */
export class ReceivedEmails {
	private readonly pairing: Pairing;
	private readonly trails = new Map<Step, Trail>();
	private readonly inputTrails: Trail[] = [];
	private readonly joins = new Map<Step[], Trail>();
	private readonly wideTrails = new Map<Trail, Index>();
	private readonly keysWentIn = new Map<unknown, Set<string | undefined>>();
	private readonly indexes: { main?: Index; agent?: Index } = {};
	private ownOutput?: Set<string>;

	/** `accepts` can pass over some emails, such as those that Parse read from a file. */
	constructor(
		private readonly host: IExecuteFunctions,
		private readonly accepts: (json: IDataObject) => boolean = () => true,
	) {
		this.pairing = new Pairing(host);
	}

	/** The one email that an input item means. Throws if there is none, or several. A guess will do to read it. */
	of(index: number, access: 'read' | 'write' = 'write'): ReceivedEmail {
		const { emails, brokenAt, guess, isGuessed } = this.inputTrail(index);
		if (isGuessed && access === 'write') throw this.guessed(index, guess!);
		if (emails.length === 1) return emails[0];
		if (emails.length > 1) {
			throw new MailError('INVALID_INPUT', `Item ${index} comes from ${emails.length} emails`, {
				advice:
					"An earlier node, such as Aggregate or Merge, joined them. Connect this node where each email is still an item of its own, or keep 'id' in the item.",
			});
		}
		throw new MailError('INVALID_INPUT', `Item ${index} does not come from a received email`, {
			advice: brokenAt
				? `The node '${brokenAt}' does not tell which input item each of its items comes from. Keep the email's 'id' in each item, or set 'pairedItem' in a Code node.`
				: 'Put Mailroom Trigger, or a Mailroom node that gets emails, before this node.',
		});
	}

	/** Every email that an input item comes from: none, one or several. */
	allOf(index: number): ReceivedEmail[] {
		return this.inputTrail(index).emails;
	}

	comesFrom(index: number, email: IDataObject): boolean {
		const own = byKey(this.allOf(index)).get(keyOf(email));
		return own !== undefined && placeOf(own.json) === placeOf(email);
	}

	placeholderOf(index: number): Placeholder | undefined {
		return this.inputTrail(index).placeholder;
	}

	/** `$('Read').item` follows n8n's guess too. `name` is the UID or Message-ID that the expressions gave. */
	assertNotGuessed(index: number, expressions: string[], name: string): void {
		const followed = [...expressions.join().matchAll(FOLLOWS_PAIRING)].map((match) => match[2]);
		if (followed.length === 0) return;
		const { guess, isGuessed, emails } = this.inputTrail(index);
		if (!guess || (!isGuessed && emails.length === 1 && isNamed(emails[0], name))) return;
		const earlier = this.host.getParentNodes(guess.nodeName).map((node) => node.name);
		if (followed.some((node) => earlier.includes(node))) throw this.guessed(index, guess);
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
		const start = this.inputTrail(index);
		const found: ReceivedEmail[][] = [];
		const trails = new Set(start.isGuessed ? [] : [start]);
		for (const trail of trails) {
			if (trail.behind.length > WIDE) {
				if (!this.wideTrails.has(trail)) this.wideTrails.set(trail, indexOf(allOn(trail)));
				found.push(this.wideTrails.get(trail)!.get(bare(name)) ?? []);
				continue;
			}
			// A join has no emails but those of its branches.
			if (trail.emails.length <= WIDE) found.push(trail.emails.filter((one) => isNamed(one, name)));
			for (const one of trail.behind) trails.add(one);
		}
		return distinct([...found.flat(), ...this.namedAnywhere(name, 'agent')], placeOf);
	}

	namedAnywhere(name: string, to: 'main' | 'agent' = 'main'): ReceivedEmail[] {
		return (this.indexes[to] ??= indexOf(this.allGiven(to))).get(bare(name)) ?? [];
	}

	/** Whether these fields are the place of an email that Append has stored, not of a received one. */
	isAppended(json: IDataObject): boolean {
		return (
			Boolean(json.uidValidity) && !isReceived(json) && this.wasMade(placeOf({ ...json, id: '' }))
		);
	}

	/** Whether Append gave this place, or Mailroom Send this Message-ID. */
	private wasMade(name: string): boolean {
		const makes = (node: INode): boolean =>
			node.type.endsWith('.mailroomSend') || operationOf(node) === 'append';
		this.ownOutput ??= new Set(
			Array.from(this.pairing.given('main', makes), ({ item: { json } }) =>
				json.uidValidity ? placeOf(json) : bare(json.messageId),
			),
		);
		return this.ownOutput.has(name);
	}

	private guessed(index: number, { nodeName }: Step): MailError {
		const remedy = this.pairing.isPinned(nodeName) ? 'unpin its data' : "set 'pairedItem' on each";
		return new MailError('INVALID_INPUT', `It is not certain which email item ${index} means`, {
			advice: `Several emails went into '${nodeName}', and n8n may have paired its items with them by position. Keep 'id' in its items, or ${remedy}.`,
		});
	}

	/** Each email at every place that Mailroom has given for it, the latest last. */
	private allGiven(to: 'main' | 'agent'): ReceivedEmail[] {
		// What this Move has moved has new UIDs, which would only make the next UID ambiguous.
		const { name, parameters } = this.host.getNode();
		const isMove = ['move', 'moveToTrash'].includes(readText(parameters.operation));
		const places = new Map<string, ReceivedEmail>();
		const latest = new Map<string, { email: ReceivedEmail; step: Step }>();
		for (const step of this.pairing.given(to, (node) => !isMove || node.name !== name)) {
			if (!this.isEmail(step)) continue;
			const last = latest.get(keyOf(step.item.json));
			// Any other node passes an email on, and may have written over its `uid` or `folder`.
			if (last && !this.pairing.node(step.nodeName)?.type.includes('.mailroom')) continue;
			const isFurtherFile = last && step.origin && last.step.origin?.run === step.origin.run;
			const own = this.emailAt(step, last?.email);
			const email = isFurtherFile ? withFilesOf(last.email, own) : own;
			latest.set(keyOf(email.json), { email, step });
			places.set(placeOf(email.json), email);
		}
		return [...places.values()];
	}

	private inputTrail(index: number): Trail {
		return (this.inputTrails[index] ??= joined(
			this.pairing.input(index).map((step) => this.byIdentity(step, this.trail(step), IDENTITY)),
		));
	}

	/** Without recursion, as a loop in the workflow can make a trail of any length. */
	private trail(start: Step): Trail {
		const entered = new Set<Step>();
		for (const stack = [start]; !this.trails.has(start);) {
			const step = stack.at(-1)!;
			const before = this.pairing.before(step);
			if (before && !this.joins.has(before) && !entered.has(step)) {
				entered.add(step);
				for (const one of before) if (!this.trails.has(one) && !entered.has(one)) stack.push(one);
				continue;
			}
			stack.pop();
			const paired = before
				? (this.joins.get(before) ?? joined(before.flatMap((one) => this.trails.get(one) ?? [])))
				: { emails: [], behind: [], brokenAt: step.nodeName };
			if (before && before.length > WIDE) this.joins.set(before, paired);
			this.trails.set(step, this.extended(paired, step));
		}
		return this.trails.get(start)!;
	}

	/** The trail of `step`, from that of the items with which it is paired. */
	private extended(paired: Trail, step: Step): Trail {
		const { json } = step.item;
		const node = this.pairing.node(step.nodeName);
		const placeholder =
			placeholderAt(step, this.pairing) ??
			(branchesOn(step, node) ? undefined : paired.placeholder);
		const isGuess = mayBeGuessed(step, this.pairing) && this.wentInto(step).size > 1;
		const guess = isGuess && { guess: step, isGuessed: true };
		const trail =
			guess || placeholder !== paired.placeholder ? { ...paired, ...guess, placeholder } : paired;
		const isUnclear = trail.isGuessed || trail.brokenAt !== undefined || trail.emails.length > 1;
		// On the way, a `uid` or `messageId` of some other service must not override a sound pairing.
		if (!this.isEmail(step)) return this.byIdentity(step, trail, isUnclear ? IDENTITY : ['id']);

		const id = mailIdOf(json);
		const earlier =
			byKey(trail.emails).get(keyOf(json)) ??
			(id
				? isUnclear && this.namedAnywhere(id).at(-1)
				: trail.emails.find((email) => email.json.messageId === json.messageId));
		const operation = operationOf(node);
		// Get with nothing typed only fetches the email that it was pointed to.
		const isPointedTo =
			/^get(Thread)?$/.test(operation) && !node?.parameters.uid && !node?.parameters.messageId;
		const isPassedOn = this.pairing.before(step)?.[0]?.item.json.id === json.id;
		return {
			emails: [this.emailAt(step, earlier || undefined)],
			behind: [trail],
			guess: trail.guess,
			isGuessed: (isPointedTo && trail.isGuessed) || (isPassedOn && paired.isGuessed),
			placeholder: /^(getMany|wait)$/.test(operation) ? undefined : placeholder,
		};
	}

	/** The keys of the emails from which the run of `step` could have made its items. */
	private wentInto(step: Step): Set<string | undefined> {
		const { pairing, keysWentIn } = this;
		if (!keysWentIn.has(step.sources)) {
			const emailOf = (one: Step): ReceivedEmail | undefined => this.trail(one).emails[0];
			const inputs = pairing.outputAt(step.sources?.[0]).map(emailOf);
			// Code can read other nodes. Data that is pinned in a loop stands for each of its emails.
			const others = pairing.isPinned(step.nodeName)
				? [inputs[0]?.receivedBy ?? '']
				: nodesReadBy(pairing.node(step.nodeName)!);
			const read = inputs[0] ? others.flatMap((name) => pairing.lastGiven(name, step)) : [];
			const all = [...inputs, ...read.flatMap((one) => emailOf(one) ?? [])];
			keysWentIn.set(step.sources, new Set(all.map((email) => email && keyOf(email.json))));
		}
		return keysWentIn.get(step.sources)!;
	}

	/**
	 * A row of another service can have a small `uid` too. Against a sound pairing, a UID alone counts
	 * only if it is a text, as an email's is, and the item's node had that email to take it from.
	 */
	private mayBeCopied(step: Step, trail: Trail, { json }: ReceivedEmail): boolean {
		if (allOn(trail).some((email) => keyOf(email.json) === keyOf(json))) return true;
		if (typeof step.item.json.uid !== 'string') return false;
		const shown = this.namedAnywhere(readText(json.id), 'agent');
		return shown.length > 0 || this.wentInto(step).has(keyOf(json));
	}

	/** The first of the item's `fields` that names an email of this execution wins over the pairing. */
	private byIdentity(step: Step, trail: Trail, fields: string[]): Trail {
		const { json } = step.item;
		if (this.isEmail(step)) return trail;
		for (const field of fields) {
			const name = bare(field === 'id' ? mailIdOf(json) : json[field]);
			if (!name) continue;
			const hasName = (email: ReceivedEmail): boolean => bare(email.json[field]) === name;
			const [paired, ...others] = trail.emails.slice(0, 2);
			const isSound = paired && others.length === 0 && !trail.isGuessed;
			if (isSound && hasName(paired)) return trail;
			if (field === 'uid' ? this.isAppended(json) : field !== 'id' && this.wasMade(name)) continue;
			const fits = (email: ReceivedEmail): boolean => {
				if (field !== 'uid') return true;
				if (json.uidValidity) return readText(json.uidValidity) === email.json.uidValidity;
				return !isSound || trail.brokenAt !== undefined || this.mayBeCopied(step, trail, email);
			};
			const named = [...this.namedAnywhere(name), ...this.namedAnywhere(name, 'agent')];
			const emails = distinct(named.filter(hasName).filter(fits).reverse(), keyOf);
			if (emails.length === 0) continue;
			return { emails, behind: [trail], guess: trail.guess, placeholder: trail.placeholder };
		}
		return trail;
	}

	private isEmail({ item }: Step): boolean {
		return isReceived(item.json) && this.accepts(item.json);
	}

	private emailAt({ item, nodeName }: Step, earlier?: ReceivedEmail): ReceivedEmail {
		const { json, binary = {} } = item;
		const node = this.pairing.node(nodeName);
		const fromTrigger = Boolean(node?.type.endsWith('.mailroomTrigger'));
		const isMailroom = operationOf(node) !== '';
		const receivedBy = fromTrigger || isMailroom ? nodeName : undefined;
		const email = { json, binary, fromTrigger, receivedBy };
		return earlier ? passedOn(earlier, email, isMailroom) : email;
	}
}

/** The operation of a Mailroom node, and `''` for any other node. */
function operationOf(node?: INode): string {
	return node?.type.endsWith('.mailroom') ? readText(node.parameters.operation) || 'getMany' : '';
}
