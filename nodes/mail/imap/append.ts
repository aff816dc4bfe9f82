import type { ImapSession } from './ImapSession';

export interface NewMail {
	raw: Buffer;
	flags: string[];
	receivedDate?: Date;
}

export interface Appended {
	folder: string;
	/** Both are empty unless the server tells them (UIDPLUS). */
	uid: string;
	uidValidity: string;
}

export async function appendMail(
	session: ImapSession,
	folder: string,
	{ raw, flags, receivedDate }: NewMail,
): Promise<Appended> {
	const { uid, uidValidity } = await session.run(`add the email to "${folder}"`, (client) =>
		client.append(folder, raw, flags, receivedDate),
	);
	return { folder, uid: String(uid ?? ''), uidValidity: String(uidValidity ?? '') };
}
