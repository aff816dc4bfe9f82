import type { CopyResponseObject, StatusObject } from 'imapflow';

import type { MailError } from '../errors';
import type { Relocation } from '../mailbox/mailbox';
import { deleteMails } from './expunge';
import { DELETED } from './flags';
import { overlookedRefusal } from './imapError';
import type { ImapClient } from './ImapClient';
import type { ImapSession } from './ImapSession';
import { withFolder } from './list';
import { prepareCreate } from './manageFolders';
import { existingUids } from './search';
import { folderStatus } from './status';
import { checkStorable } from './store';
import { messageLimit, uidSets } from './uidSets';

/** Whatever is added to the folder later gets a higher UID. Plain JSON. */
export interface FolderEnd {
	uidValidity: string;
	lastUid: number;
}

export interface DestinationOptions {
	/** The label of the parameter that names the folder, for errors. */
	field?: string;
	/** Create the folder if there is none. */
	create?: boolean;
	/** Saves a round trip. A folder that is gone is then noticed only when an email is to go there. */
	mayRemember?: boolean;
}

interface Found {
	folder: string;
	end: FolderEnd;
}

/** What each typed path meant when it was last used on a connection, which the pool may keep. */
const remembered = new WeakMap<ImapClient, Map<string, Found>>();

async function lookUp(
	session: ImapSession,
	typed: string,
	{ field = 'Move To', create = false }: DestinationOptions,
): Promise<Found> {
	const memory = remembered.get(session.client) ?? new Map<string, Found>();
	remembered.set(session.client, memory);
	memory.delete(typed);
	const status = (path: string): Promise<StatusObject> =>
		folderStatus(session, path, { uidValidity: true, uidNext: true });
	const {
		path,
		uidValidity = '',
		uidNext = 1,
	} = await withFolder(session, typed, status, field).catch(async (error: MailError) => {
		if (!create || error.code !== 'FOLDER_NOT_FOUND') throw error;
		const createFolder = await prepareCreate(session, typed, field);
		return await status((await createFolder()).folder);
	});
	const found = { folder: path, end: { uidValidity: String(uidValidity), lastUid: uidNext - 1 } };
	memory.set(typed, found);
	return found;
}

/** A folder that takes emails from the selected one. */
export class Destination {
	/** Emails that were copied for a move but not deleted. Another try must not copy them again. */
	private readonly halfMoved = new Map<string, string | undefined>();
	private uidValidity: string;

	private constructor(
		private readonly session: ImapSession,
		private found: Found,
		/** Set while the folder is only remembered, and may be gone. */
		private lookUpAgain?: () => Promise<Found>,
	) {
		this.uidValidity = found.end.uidValidity;
	}

	static async find(
		session: ImapSession,
		typed: string,
		options: DestinationOptions = {},
	): Promise<Destination> {
		const find = (): Promise<Found> => lookUp(session, typed, options);
		const known = options.mayRemember && remembered.get(session.client)?.get(typed);
		return known ? new Destination(session, known, find) : new Destination(session, await find());
	}

	get folder(): string {
		return this.found.folder;
	}

	/** As it was when the folder was found. */
	get end(): FolderEnd {
		return this.found.end;
	}

	async copy(uids: string[]): Promise<Relocation> {
		const copied = new Map<string, string | undefined>();
		await this.transfer('copy', uids, copied);
		return this.relocation(uids, copied);
	}

	async move(uids: string[]): Promise<Relocation> {
		const { session, halfMoved } = this;
		checkStorable(session, [DELETED]);
		if (session.client.offers('MOVE')) {
			const moved = new Map<string, string | undefined>();
			await this.transfer('move', uids, moved);
			return this.relocation(uids, moved);
		}
		// iCloud has no MOVE, and imapflow's fallback would expunge what others have flagged.
		const uncopied = uids.filter((uid) => !halfMoved.has(uid));
		await this.transfer('copy', uncopied, halfMoved);
		await deleteMails(session, uids);
		const relocation = this.relocation(uids, halfMoved);
		for (const uid of uids) halfMoved.delete(uid);
		return relocation;
	}

	/** Enters each email in `done` as its command succeeds, with its new UID if the server tells. */
	private async transfer(
		verb: 'copy' | 'move',
		uids: string[],
		done: Map<string, string | undefined>,
	): Promise<void> {
		const { session } = this;
		for (const set of uidSets(uids, messageLimit(session.client))) {
			const { uidMap, uidValidity, refusal } = await this.command(verb, set.text);
			if (uidValidity) this.uidValidity = String(uidValidity);
			for (const uid of set.uids) {
				const newUid = uidMap?.get(Number(uid))?.toString();
				if (newUid || !refusal) done.set(uid, newUid);
			}
			if (!refusal) continue;
			// Dovecot refuses the whole command for one email that another program has just removed.
			await session.ping();
			const left = await existingUids(session, set.uids);
			if (left.length === set.uids.length) throw refusal;
			const due = left.filter((uid) => !done.has(uid));
			await this.transfer(verb, due, done);
		}
	}

	private async command(
		verb: 'copy' | 'move',
		set: string,
	): Promise<CopyResponseObject & { refusal?: MailError }> {
		const { session, folder } = this;
		const task = `${verb} the emails to "${folder}"`;
		const method = verb === 'copy' ? 'messageCopy' : 'messageMove';
		return await session
			.run(task, async (client) => {
				const result = await client[method](set, folder, { uid: true });
				return result && { ...result, refusal: overlookedRefusal(task, client) };
			})
			.catch(async (error: MailError) => {
				const { lookUpAgain } = this;
				if (!lookUpAgain || error.code !== 'COMMAND_REFUSED') throw error;
				this.lookUpAgain = undefined;
				this.found = await lookUpAgain();
				this.uidValidity = this.end.uidValidity;
				return await this.command(verb, set);
			});
	}

	private relocation(uids: string[], done: Map<string, string | undefined>): Relocation {
		const told = uids.filter((uid) => done.get(uid));
		return {
			folder: this.folder,
			uidValidity: this.uidValidity,
			uids: new Map(told.map((uid) => [uid, done.get(uid)!])),
		};
	}
}
