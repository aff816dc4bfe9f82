import type { Relocation } from '../mailbox';
import { deleteMails } from './expunge';
import { DELETED } from './flags';
import type { ImapSession } from './ImapSession';
import { withFolder } from './list';
import { folderStatus } from './status';
import { checkStorable } from './store';
import { messageLimit, uidSets } from './uidSets';

/** A folder that takes mail from the selected one. */
export class Destination {
	/** Mail that was copied for a move but not deleted. Another try must not copy it again. */
	private readonly halfMoved = new Map<string, string | undefined>();

	private constructor(
		private readonly session: ImapSession,
		readonly folder: string,
		private uidValidity: string,
	) {}

	static async find(session: ImapSession, typed: string): Promise<Destination> {
		const { path, uidValidity } = await withFolder(session, typed, (candidate) =>
			folderStatus(session, candidate, { uidValidity: true }),
		);
		return new Destination(session, path, String(uidValidity ?? ''));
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
		// iCloud has no MOVE, and imapflow's stand-in would expunge what others have flagged.
		const uncopied = uids.filter((uid) => !halfMoved.has(uid));
		await this.transfer('copy', uncopied, halfMoved);
		await deleteMails(session, uids);
		const relocation = this.relocation(uids, halfMoved);
		for (const uid of uids) halfMoved.delete(uid);
		return relocation;
	}

	/** Enters each mail in `done` as its command succeeds, with its new UID if the server tells. */
	private async transfer(
		verb: 'copy' | 'move',
		uids: string[],
		done: Map<string, string | undefined>,
	): Promise<void> {
		const { session, folder } = this;
		const method = verb === 'copy' ? 'messageCopy' : 'messageMove';
		for (const set of uidSets(uids, messageLimit(session.client))) {
			const { uidMap, uidValidity } = await session.run(
				`${verb} the emails to "${folder}"`,
				(client) => client[method](set.text, folder, { uid: true }),
			);
			if (uidValidity) this.uidValidity = String(uidValidity);
			for (const uid of set.uids) done.set(uid, uidMap?.get(Number(uid))?.toString());
		}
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
