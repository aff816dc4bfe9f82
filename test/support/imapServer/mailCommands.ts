import type { Connection } from './Connection';
import { headerBlock, type StoredMail } from './Folder';
import { compileSearch, headerValues } from './search';
import type { Handler } from './sessionCommands';
import { type Argument, type Command, inSet, readPath, writeDate } from './syntax';

function chosen({ view, folder }: Connection, set: Argument) {
	const holds = inSet(set, view.at(-1)?.uid ?? 0);
	const present = new Set(folder!.mails);
	return view.filter((mail) => holds(mail.uid) && present.has(mail));
}

const NO_SUCH_MESSAGE = 'NO no such message';

function isRefusedRange({ server, view }: Connection, { line }: Command) {
	return server.options.refusesEmptyRange && view.length === 0 && line.includes(':*');
}

export function exchangeStandIn(protocol: 'IMAP4' | 'POP3', uid: number) {
	return Buffer.from(
		'MIME-Version: 1.0\r\nFrom: Microsoft Exchange Server 2010\r\nTo: user@example.com\r\n' +
			`Subject: Retrieval using the ${protocol} protocol failed for the following\r\n message: ${uid}` +
			"\r\n\r\nThe server couldn't retrieve the following message.\r\n",
	);
}

function onlyFields(block: Buffer, names: string[]) {
	const fields = block.toString('latin1').split(/(?<=\n)(?![ \t])/);
	const wanted = names.map((name) => `${name.toLowerCase()}:`);
	const kept = fields.filter((field) =>
		wanted.some((name) => field.toLowerCase().startsWith(name)),
	);
	return Buffer.from(`${kept.join('')}\r\n`, 'latin1');
}

function messageLimit({ server }: Connection) {
	return Number(/MESSAGELIMIT=(\d+)/.exec([...server.capabilities].join(' '))?.[1] ?? Infinity);
}

/** The handler gets the mails that the first argument names. */
function onMails(
	handler: (mails: StoredMail[], client: Connection, command: Command) => ReturnType<Handler>,
): Handler {
	return (client, command) => {
		if (isRefusedRange(client, command)) return NO_SUCH_MESSAGE;
		const mails = chosen(client, command.args[0]);
		const limit = messageLimit(client);
		return mails.length > limit ? `NO [MESSAGELIMIT ${limit}] .` : handler(mails, client, command);
	};
}

function expunge(mails: StoredMail[], client: Connection) {
	if (client.readOnly) return 'NO [READ-ONLY] The folder is read-only';
	if (client.server.faults.refuseDelete) return 'NO [NOPERM] Deleting is not allowed';
	client.folder!.remove(mails.filter(({ flags }) => flags.has('\\Deleted')));
	client.sync();
	return 'OK Expunged';
}

const transfer = onMails((mails, client, { name, args: [, path] }) => {
	const { folders, capabilities, faults } = client.server;
	const target = folders.get(readPath(path));
	if (!target) return 'NO [TRYCREATE] No such folder';
	const moves = name === 'UID MOVE';
	if (target.readOnly || (moves && (client.readOnly || faults.refuseDelete)))
		return 'NO [NOPERM] .';
	const copies = mails.map(({ raw, flags, date }) => target.add(raw, flags, date));
	const uids = [mails, copies].map((list) => list.map(({ uid }) => uid).join());
	const told = capabilities.has('UIDPLUS') && mails.length > 0;
	const copied = `OK ${told ? `[COPYUID ${target.uidValidity} ${uids.join(' ')}] ` : ''}Copied`;
	if (!moves) return copied;
	client.send(`* ${copied}`);
	client.folder!.remove(mails);
	client.sync();
	return 'OK Moved';
});

const fetch = onMails(async (mails, client, { args: [, asked] }) => {
	const items = [asked].flat().map(String);
	const fields = [asked].flat().find(Array.isArray)?.map(String);
	const section = items
		.find((item) => item.startsWith('BODY'))
		?.concat(fields ? ` (${fields.join(' ')})]` : '');
	const numbers = new Map(client.view.map((mail, index) => [mail, index + 1]));
	for (const mail of mails) {
		if (section?.startsWith('BODY[') && !client.readOnly) mail.flags.add('\\Seen');
		const flags = [...mail.flags, ...(client.recent.has(mail) ? ['\\Recent'] : [])];
		const values = [
			!client.uidOnly && `UID ${mail.uid}`,
			items.includes('X-GM-LABELS') &&
				`X-GM-LABELS (${[...mail.labels].map((label) => JSON.stringify(label)).join(' ')})`,
			items.includes('FLAGS') && `FLAGS (${flags.join(' ')})`,
			items.includes('RFC822.SIZE') && `RFC822.SIZE ${mail.raw.length}`,
			items.includes('X-GM-THRID') && `X-GM-THRID ${headerValues(mail, 'x-gm-thrid')[0] ?? 1}`,
			items.includes('INTERNALDATE') && `INTERNALDATE ${writeDate(mail.date)}`,
		];
		const name = client.uidOnly ? `${mail.uid} UIDFETCH` : `${numbers.get(mail)} FETCH`;
		const start = `* ${name} (${values.filter(Boolean).join(' ')}`;
		if (!section) {
			client.send(`${start})`);
			continue;
		}
		const part = section.includes('HEADER') ? 'headers' : 'source';
		const fault = client.server.faults.fetch?.(mail.uid, part);
		if (fault === 'omit') continue;
		if (fault === 'refuse') return 'NO The requested message could not be converted';
		if (fault === 'unavailable')
			return 'NO [UNAVAILABLE] UID FETCH Server error while fetching messages';
		const raw = fault === 'standIn' ? exchangeStandIn('IMAP4', mail.uid) : mail.raw;
		const whole = part === 'headers' ? headerBlock({ ...mail, raw }) : raw;
		const bytes = fault === 'empty' ? Buffer.alloc(0) : fields ? onlyFields(whole, fields) : whole;
		const gap = start.endsWith('(') ? '' : ' ';
		client.send(`${start}${gap}${section.replace('.PEEK', '')} {${bytes.length}}`);
		await client.write(fault === 'stall' ? bytes.subarray(0, bytes.length >> 1) : bytes);
		if (fault === 'stall') return undefined;
		client.send(')');
		if (part === 'source') client.server.downloads.push(mail.uid);
	}
	return 'OK Fetched';
});

/** The commands that need a selected folder. */
export const mailCommands: Record<string, Handler> = {
	'UID FETCH': fetch,
	'UID COPY': transfer,
	'UID MOVE': transfer,
	'UID EXPUNGE': onMails(expunge),
	EXPUNGE: (client) => expunge(client.folder!.mails, client),

	UNSELECT(client) {
		client.select();
		return 'OK Unselected';
	},

	CLOSE(client) {
		expunge(client.folder!.mails, client);
		client.select();
		return 'OK Closed';
	},

	'UID STORE': onMails((mails, client, { args: [, change, flags] }) => {
		if (client.readOnly) return 'OK Ignored, as the folder is read-only';
		const kind = String(change).includes('X-GM-LABELS') ? 'labels' : 'flags';
		for (const flag of flags as string[]) {
			for (const mail of mails) mail[kind][String(change)[0] === '-' ? 'delete' : 'add'](flag);
		}
		return 'OK Stored';
	}),

	'UID SEARCH'(client, command) {
		const { options } = client.server;
		if (isRefusedRange(client, command)) return NO_SUCH_MESSAGE;
		if (options.asciiSearch && command.args[0] === 'CHARSET')
			return 'NO [BADCHARSET (US-ASCII)] The specified charset is not supported.';
		const args = options.ignoresSearchKeys ? ['ALL'] : command.args;
		const [key, range] = args[0] === 'CHARSET' ? args.slice(2) : args;
		const candidates = chosen(client, key === 'UID' ? range : '1:*');
		// RFC 9738: only the newest are looked at, and the reply is OK all the same.
		const searched = candidates.slice(-messageLimit(client));
		const found = options.failsToFind?.test(command.line)
			? []
			: searched.filter(compileSearch(client, args));
		client.send(['* SEARCH', ...found.map(({ uid }) => uid)].join(' '));
		if (searched.length === candidates.length) return 'OK Searched';
		return `OK [MESSAGELIMIT ${searched.length} ${searched[0].uid}] Searched in part`;
	},

	async IDLE(client) {
		const { faults } = client.server;
		client.send('+ Idling');
		client.idling = true;
		if (!faults.silentIdle) client.sync();
		await client.readLine();
		client.idling = false;
		return faults.ignoreDone ? undefined : 'OK Done';
	},
};
