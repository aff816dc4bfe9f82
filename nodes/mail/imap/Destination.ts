import type { CopyResponseObject, StatusObject } from 'imapflow';

import type { MailError } from '../errors';
import type { Relocation } from '../mailbox/mailbox';
import { describeMails } from './fetch';
import { DELETED } from './flags';
import { overlookedRefusal } from './imapError';
import type { ImapClient } from './ImapClient';
import type { ImapSession } from './ImapSession';
import { folderStatus, withFolder } from './list';
import { prepareCreate } from './manageFolders';
import { checkStorable, deleteMails } from './store';
import { uidSets } from './uidSets';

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

/** What each typed path meant when it was last used on a connection, which the pool may keep. */
const remembered = new WeakMap<ImapClient, Map<string, StatusObject>>();

/** By its old UID, each email that has arrived, with its new UID if the server tells. */
type Arrivals = Map<string, string | undefined>;

/** A folder that takes emails from the selected one. */
export class Destination {
	/** By folder, emails that were copied for a move but not deleted. No other try may copy them. */
	private readonly halfMoved = new Map<string, Arrivals>();
	private status!: StatusObject;
	/** Set while the folder is only remembered, and may be gone. */
	private mayBeGone = false;

	constructor(
		private readonly session: ImapSession,
		private readonly typed: string,
		private readonly options: DestinationOptions = {},
	) {}

	get folder(): string {
		return this.status.path;
	}

	/** As it was when the folder was found. */
	get end(): FolderEnd {
		const { uidValidity = '', uidNext = 1 } = this.status;
		return { uidValidity: String(uidValidity), lastUid: uidNext - 1 };
	}

	async find(mayRemember = this.options.mayRemember): Promise<this> {
		const { session, typed } = this;
		const memory = remembered.get(session.client) ?? new Map<string, StatusObject>();
		remembered.set(session.client, memory);
		if (!mayRemember) memory.delete(typed);
		this.mayBeGone = memory.has(typed);
		this.status = memory.get(typed) ?? (await this.lookUp());
		memory.set(typed, this.status);
		return this;
	}

	async copy(uids: string[]): Promise<Relocation> {
		return this.relocation(uids, await this.transfer('copy', uids));
	}

	async move(uids: string[]): Promise<Relocation> {
		const { session } = this;
		checkStorable(session, [DELETED]);
		if (session.client.offers('MOVE'))
			return this.relocation(uids, await this.transfer('move', uids));
		// iCloud has no MOVE, and imapflow's fallback would expunge what others have flagged.
		const source = session.place!.folder;
		const copied: Arrivals = this.halfMoved.get(source) ?? new Map();
		this.halfMoved.set(source, copied);
		const uncopied = uids.filter((uid) => !copied.has(uid));
		await this.transfer('copy', uncopied, copied);
		await deleteMails(session, uids);
		const relocation = this.relocation(uids, copied);
		for (const uid of uids) copied.delete(uid);
		return relocation;
	}

	private async lookUp(): Promise<StatusObject> {
		const { session, typed } = this;
		const { field = 'Move To', create } = this.options;
		const status = (path: string): Promise<StatusObject> =>
			folderStatus(session, path, { uidValidity: true, uidNext: true });
		return await withFolder(session, typed, status, field).catch(async (error: MailError) => {
			if (!create || error.code !== 'FOLDER_NOT_FOUND') throw error;
			const createFolder = await prepareCreate(session, typed, field);
			return await status((await createFolder()).folder);
		});
	}

	/** Enters each email in `done` as its command succeeds. */
	private async transfer(
		verb: 'copy' | 'move',
		uids: string[],
		done: Arrivals = new Map(),
	): Promise<Arrivals> {
		const { session } = this;
		for (const set of uidSets(uids, session.client.messageLimit)) {
			const { uidMap, uidValidity, refusal } = await this.command(verb, set.text);
			// The UIDs of a folder that was replaced meanwhile begin anew.
			if (uidValidity && uidValidity !== this.status.uidValidity)
				this.status = { path: this.folder, uidValidity };
			for (const uid of set.uids) {
				const newUid = uidMap?.get(Number(uid))?.toString();
				if (newUid || !refusal) done.set(uid, newUid);
			}
			if (!refusal) continue;
			// Dovecot refuses the whole command for one email that another program has just removed.
			await session.ping();
			const left = (await describeMails(session, set.uids)).map(({ uid }) => uid);
			if (left.length === set.uids.length) throw refusal;
			const due = left.filter((uid) => !done.has(uid));
			await this.transfer(verb, due, done);
		}
		return done;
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
				if (!this.mayBeGone || error.code !== 'COMMAND_REFUSED') throw error;
				await this.find(false);
				return await this.command(verb, set);
			});
	}

	private relocation(uids: string[], done: Arrivals): Relocation {
		const told = uids.filter((uid) => done.get(uid));
		return {
			folder: this.folder,
			uidValidity: this.end.uidValidity,
			uids: new Map(told.map((uid) => [uid, done.get(uid)!])),
		};
	}
}
