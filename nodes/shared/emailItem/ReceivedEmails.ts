import type { IDataObject, IExecuteFunctions } from 'n8n-workflow';

import { MailError } from '../../mail/errors';
import type { UidAddress } from '../../mail/mailbox/locate';
import { mayBeGuessed, nodesReadBy, placeholderAt } from '../n8n/itemFacts';
import { Pairing, type Step } from '../n8n/pairing';
import { readText } from '../parameters/readValue';
import {
	bare,
	emailAt,
	EmailIndex,
	IDENTITY,
	isReceived,
	keyOf,
	operationOf,
	placeKeyOf,
	type ReceivedEmail,
	withFilesOf,
} from './EmailIndex';

export { isReceived, type ReceivedEmail };

const FOLLOWS_PAIRING = /\$\(\s*(['"`])(.*?)\1\s*\)\s*\.(?:item|itemMatching|pairedItem)\b/g;

/** Workflows often put an ID of their own in the field `id`. */
export function mailIdOf({ id }: IDataObject): string | undefined {
	return typeof id === 'string' && /^[0-9a-f]{32}$/.test(id) ? id : undefined;
}

/** What `locate` needs to find an item's email in `folder`, and to tell that it is the same email. */
export function addressOf(json: IDataObject, folder = readText(json.folder)): UidAddress {
	const [id, uidValidity] = [mailIdOf(json), readText(json.uidValidity)];
	const [ownFolder, messageId] = [json.folder, json.messageId].map((value) =>
		typeof value === 'string' ? value : undefined,
	);
	// Without an ID or a UIDVALIDITY the item was not received, and its `folder` can mean anything.
	const folderOverridden = Boolean((id ?? uidValidity) && ownFolder) && ownFolder !== folder;
	const origin = { id, folder: ownFolder, folderOverridden, messageId };
	return { uid: readText(json.uid), uidValidity, origin };
}

/** What is found by following an item's pairing back through the earlier nodes. */
interface Trail {
	/** The nearest email on each branch, by its key. */
	emails: Map<string, ReceivedEmail>;
	/** The trails that lead further back, to emails that were received earlier. */
	behind: Trail[];
	/** A node that did not pair its output with its input. */
	brokenAt?: string;
	/** The nearest item that n8n may have paired by its position alone. */
	guess?: Step;
	/** `emails` rests on that guess, as no item since has named its email. */
	isGuessed?: boolean;
	placeholder?: string;
}

function firstOn({ emails }: Trail): ReceivedEmail | undefined {
	return emails.values().next().value;
}

function liesOn(start: Trail, json: IDataObject): boolean {
	const trails = new Set([start]);
	for (const { emails, behind } of trails) {
		if (placeKeyOf(emails.get(keyOf(json))?.json ?? {}) === placeKeyOf(json)) return true;
		for (const trail of behind) trails.add(trail);
	}
	return false;
}

/** The trail of an item that tells by its own fields which emails it means. */
function naming(trail: Trail, named: ReceivedEmail[]): Trail {
	const emails = new Map(named.map((email) => [keyOf(email.json), email]));
	return { emails, behind: [trail], guess: trail.guess, placeholder: trail.placeholder };
}

/** Where branches meet. The items of one email, such as one for each attachment, count as one. */
function joined(trails: Trail[]): Trail {
	if (trails.length === 1) return trails[0];
	const lists = [...new Set(trails.map(({ emails }) => emails))];
	// A total over all emails, merged back into each of them, must not cost a copy of the list each.
	const total = lists.find(({ size }) => size > 1);
	const others = lists.filter((list) => list !== total).flatMap((list) => [...list]);
	const added = others.filter(([key]) => !total?.has(key));
	const emails = total && added.length === 0 ? total : new Map(total);
	for (const [key, email] of added) {
		emails.set(key, emails.has(key) ? withFilesOf(emails.get(key)!, email) : email);
	}
	return {
		emails,
		behind: trails,
		brokenAt: trails.find((trail) => trail.brokenAt)?.brokenAt,
		guess: trails.find((trail) => trail.guess)?.guess,
		isGuessed: trails.some((trail) => trail.isGuessed),
		placeholder: trails.every((trail) => trail.placeholder) ? trails[0]?.placeholder : undefined,
	};
}

/** Finds the email that each input item means: the one that it names, or else comes from. Make one for each run. */
export class ReceivedEmails {
	private readonly pairing: Pairing;
	private readonly trails = new Map<Step, Trail>();
	private readonly inputTrails: Trail[] = [];
	private readonly joins = new Map<Step[], Trail>();
	private readonly keysWentIn = new Map<unknown, Set<string | undefined>>();
	private emailIndex?: EmailIndex;

	/** `accepts` can pass over some emails, such as those that Parse read from a file. */
	constructor(
		private readonly host: IExecuteFunctions,
		private readonly accepts: (json: IDataObject) => boolean = () => true,
	) {
		this.pairing = new Pairing(host);
	}

	get all(): EmailIndex {
		return (this.emailIndex ??= EmailIndex.of(this.pairing));
	}

	/** The one email that an input item means. Throws if there is none, or several. A guess will do to read it. */
	of(index: number, access: 'read' | 'write' = 'write'): ReceivedEmail {
		const trail = this.trailOf(index);
		const { size } = trail.emails;
		if (trail.isGuessed && access === 'write') throw this.guessed(index, trail.guess!);
		if (size === 1) return this.all.atLatestPlace(firstOn(trail)!);
		if (size > 1) {
			throw new MailError('INVALID_INPUT', `Item ${index} comes from ${size} emails`, {
				advice:
					"An earlier node, such as Aggregate or Merge, joined them. Connect this node where each email is still an item of its own, or keep 'id' in the item.",
			});
		}
		throw new MailError('INVALID_INPUT', `Item ${index} does not come from a received email`, {
			advice: trail.brokenAt
				? `The node '${trail.brokenAt}' does not tell which input item each of its items comes from. Keep the email's 'id' in each item, or set 'pairedItem' in a Code node.`
				: 'Put Mailroom Trigger, or a Mailroom node that gets emails, before this node.',
		});
	}

	firstOf(index: number): ReceivedEmail | undefined {
		return firstOn(this.trailOf(index));
	}

	/** Every email that an input item comes from: none, one or several. */
	allOf(index: number): ReceivedEmail[] {
		return [...this.trailOf(index).emails.values()];
	}

	/** `$('Read').item` follows n8n's guess too. `name` is the UID or Message-ID that the expressions gave. */
	assertNotGuessed(index: number, expressions: string[], name: string): void {
		const followed = [...expressions.join().matchAll(FOLLOWS_PAIRING)].map((match) => match[2]);
		if (followed.length === 0) return;
		const { guess, isGuessed, emails } = this.trailOf(index);
		const own = !isGuessed && emails.size === 1 && this.firstOf(index)!.json;
		if (!guess || (own && IDENTITY.some((field) => bare(own[field]) === bare(name)))) return;
		const earlier = this.host.getParentNodes(guess.nodeName).map((node) => node.name);
		if (followed.some((node) => earlier.includes(node))) throw this.guessed(index, guess);
	}

	/**
	 * The emails that have `name` as `uid`, `id` or `messageId`, and that `fit`: those near the item, or
	 * else any of the execution. A UID gives each at the place where it had that UID.
	 */
	named(index: number, name: string, fit = (_: IDataObject): boolean => true): ReceivedEmail[] {
		const { emails } = this.trailOf(index);
		const found = this.candidates(name).filter(({ json }) => fit(json));
		const near = found.filter(({ json }) => this.isNear(index, json));
		return (near.length > 0 ? near : found).map((email) => {
			// The item's own copy has what the nodes on its way have changed.
			const own = emails.get(keyOf(email.json)) ?? email;
			if (name !== readText(email.json.uid)) return this.all.atLatestPlace(own);
			return placeKeyOf(own.json) === placeKeyOf(email.json) ? own : email;
		});
	}

	/** Whether the item has passed the email at that place, or a tool has shown it there to an agent. */
	isNear(index: number, json: IDataObject): boolean {
		const trail = this.trailOf(index);
		return this.all.shown.has(placeKeyOf(json)) || (!trail.isGuessed && liesOn(trail, json));
	}

	trailOf(index: number): Trail {
		return (this.inputTrails[index] ??= joined(
			this.pairing.input(index).map((step) => this.byIdentity(step, this.trail(step), IDENTITY)),
		));
	}

	/** What this very node has moved has new UIDs, which would only make its next UID ambiguous. */
	private candidates(name: string): ReceivedEmail[] {
		const isOwn = (movedBy?: string): boolean => !!movedBy && movedBy === this.host.getNode().name;
		return this.all
			.named(name)
			.filter(({ json, movedBy }) => !isOwn(movedBy) && this.accepts(json));
	}

	private guessed(index: number, guess: Step): MailError {
		const remedy = this.pairing.isPinned(guess) ? 'unpin its data' : "set 'pairedItem' on each";
		return new MailError('INVALID_INPUT', `It is not certain which email item ${index} means`, {
			advice: `Several emails went into '${guess.nodeName}', and n8n may have paired its items with them by position. Keep 'id' in its items, or ${remedy}.`,
		});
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
				: { emails: new Map(), behind: [], brokenAt: step.nodeName };
			if (before) this.joins.set(before, paired);
			this.trails.set(step, this.extended(paired, step));
		}
		return this.trails.get(start)!;
	}

	/** The trail of `step`, from that of the items with which it is paired. */
	private extended(paired: Trail, step: Step): Trail {
		const { item, node } = step;
		const { json } = item;
		const isGuess = mayBeGuessed(step, this.pairing) && this.wentInto(step).size > 1;
		const trail = { ...paired, ...(isGuess && { guess: step, isGuessed: true }) };
		trail.placeholder = placeholderAt(step, this.pairing, paired.placeholder);
		const isUnclear = trail.isGuessed || trail.brokenAt !== undefined || trail.emails.size > 1;
		// On the way, a `uid` or `messageId` of some other service must not override a sound pairing.
		if (!this.isEmail(step)) return this.byIdentity(step, trail, isUnclear ? IDENTITY : ['id']);

		// Pinned data that no run has given is not in the index yet.
		if (!step.origin) this.all.add(step);
		const id = mailIdOf(json);
		// A workflow may have put an ID of its own in `id`.
		const earlier = id
			? (trail.emails.get(keyOf(json)) ?? (isUnclear ? this.candidates(id).at(-1) : undefined))
			: [...trail.emails.values()].find((email) => email.json.messageId === json.messageId);
		const operation = operationOf(node);
		// Get with nothing typed only fetches the email that it was pointed to.
		const isPointedTo =
			/^get(Thread)?$/.test(operation) && !node?.parameters.uid && !node?.parameters.messageId;
		const isPassedOn = this.pairing.before(step)?.[0]?.item.json.id === json.id;
		return {
			...naming(trail, [emailAt(step, earlier)]),
			isGuessed: (isPointedTo && trail.isGuessed) || (isPassedOn && paired.isGuessed),
			placeholder: /^(getMany|wait)$/.test(operation) ? undefined : trail.placeholder,
		};
	}

	/** The keys of the emails from which the run of `step` could have made its items. */
	private wentInto(step: Step): Set<string | undefined> {
		const { pairing, keysWentIn } = this;
		if (!keysWentIn.has(step.sources)) {
			const emailOf = (one: Step): ReceivedEmail | undefined => firstOn(this.trail(one));
			const inputs = pairing.outputAt(step.sources?.[0]).map(emailOf);
			// Code can read other nodes. Data that is pinned in a loop stands for each of its emails.
			const others = pairing.isPinned(step)
				? [inputs[0]?.receivedBy ?? '']
				: nodesReadBy(step.node!);
			const read = inputs[0] ? pairing.lastGiven(others, step) : [];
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
		if (liesOn(trail, json)) return true;
		if (typeof step.item.json.uid !== 'string') return false;
		return this.all.shown.has(placeKeyOf(json)) || this.wentInto(step).has(keyOf(json));
	}

	/** The first of the item's `fields` that names an email of this execution wins over the pairing. */
	private byIdentity(step: Step, trail: Trail, fields: string[]): Trail {
		const { json } = step.item;
		if (this.isEmail(step)) return trail;
		const paired = trail.emails.size === 1 && !trail.isGuessed && firstOn(trail);
		for (const field of fields) {
			const name = bare(field === 'id' ? mailIdOf(json) : json[field]);
			if (!name) continue;
			const hasName = (email: ReceivedEmail): boolean => bare(email.json[field]) === name;
			if (paired && hasName(paired)) return trail;
			if (field === 'uid' ? this.all.isAppended(json) : this.all.isSent(name)) continue;
			const fits = (email: ReceivedEmail): boolean => {
				if (field !== 'uid') return true;
				if (json.uidValidity) return readText(json.uidValidity) === email.json.uidValidity;
				const isSound = paired && trail.brokenAt === undefined;
				return !isSound || this.mayBeCopied(step, trail, email);
			};
			const named = this.candidates(name).filter(hasName).filter(fits);
			if (named.length > 0) return naming(trail, named);
		}
		return trail;
	}

	private isEmail({ item }: Step): boolean {
		return isReceived(item.json) && this.accepts(item.json);
	}
}
