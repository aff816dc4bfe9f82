import { type Folder, SYSTEM_FLAGS } from './Folder';
import type { Handler } from './sessionCommands';
import { readPath, writePath } from './syntax';

/** The handler gets the folder that the first argument names. */
function onFolder(handler: (folder: Folder, ...rest: Parameters<Handler>) => string): Handler {
	return (client, command) => {
		const folder = client.server.folders.get(readPath(command.args[0]));
		if (folder && !folder.attributes.includes('\\Noselect'))
			return handler(folder, client, command);
		if (/^(SELECT|EXAMINE)$/.test(command.name)) client.select();
		return 'NO [NONEXISTENT] No such folder';
	};
}

const select = onFolder((folder, client, { name }) => {
	client.select(folder, name === 'EXAMINE' || folder.readOnly);
	client.send(`* FLAGS (${SYSTEM_FLAGS.join(' ')})`);
	client.send(
		`* OK [PERMANENTFLAGS (${client.readOnly ? '' : folder.permanentFlags.join(' ')})] .`,
	);
	client.send(`* ${client.view.length} EXISTS`);
	if (client.server.capabilities.has('IMAP4rev1')) client.send(`* ${client.recent.size} RECENT`);
	client.send(`* OK [UIDVALIDITY ${folder.uidValidity}] .`);
	client.send(`* OK [UIDNEXT ${folder.uidNext}] .`);
	return `OK [${client.readOnly ? 'READ-ONLY' : 'READ-WRITE'}] Selected`;
});

const list: Handler = (client, { name, args: [reference, pattern] }) => {
	const { folders, delimiter } = client.server;
	const wanted = readPath(`${reference}${pattern}`);
	for (const { path, attributes } of folders.values()) {
		if (wanted.endsWith('*') ? path.startsWith(wanted.slice(0, -1)) : path === wanted) {
			client.send(`* ${name} (${attributes.join(' ')}) "${delimiter}" ${writePath(path)}`);
		}
	}
	return 'OK Listed';
};

export const folderCommands: Record<string, Handler> = {
	SELECT: select,
	EXAMINE: select,
	LIST: list,
	LSUB: list,
	SUBSCRIBE: () => 'OK Subscribed',
	UNSUBSCRIBE: () => 'OK Unsubscribed',

	NAMESPACE(client) {
		const { options, delimiter } = client.server;
		client.send(`* NAMESPACE (("${options.prefix ?? ''}" "${delimiter}")) NIL NIL`);
		return 'OK Told';
	},

	STATUS: onFolder(({ path, mails, uidNext, uidValidity }, client, { args: [, items] }) => {
		const values: Record<string, number> = {
			MESSAGES: mails.length,
			UNSEEN: mails.filter(({ flags }) => !flags.has('\\Seen')).length,
			RECENT: mails.filter(({ recent }) => recent).length,
			UIDNEXT: uidNext,
			UIDVALIDITY: uidValidity,
		};
		const asked = (items as string[]).map((item) => `${item} ${values[item]}`);
		client.send(`* STATUS ${writePath(path)} (${asked.join(' ')})`);
		return 'OK Told';
	}),

	CREATE({ server }, { args: [name] }) {
		if (server.folders.has(readPath(name))) return 'NO [ALREADYEXISTS] The folder exists';
		server.createFolder(readPath(name));
		return 'OK Created';
	},

	DELETE: onFolder(({ path }, { server }) => {
		server.folders.delete(path);
		return 'OK Deleted';
	}),

	RENAME: onFolder((folder, { server }, { args: [, name] }) => {
		if (server.folders.has(readPath(name))) return 'NO [ALREADYEXISTS] The folder exists';
		server.folders.delete(folder.path);
		folder.path = readPath(name);
		server.folders.set(folder.path, folder);
		return 'OK Renamed';
	}),

	GETQUOTAROOT: onFolder(({ path }, client) => {
		const mails = [...client.server.folders.values()].flatMap((folder) => folder.mails);
		const usedKb = Math.ceil(mails.reduce((sum, { raw }) => sum + raw.length, 0) / 1024);
		client.send(`* QUOTAROOT ${writePath(path)} "user"`);
		client.send(`* QUOTA "user" (STORAGE ${usedKb} 1048576)`);
		return 'OK Told';
	}),

	APPEND: onFolder((folder, { server }, { args: [, ...rest] }) => {
		if (folder.readOnly) return 'NO [NOPERM] The folder is read-only';
		const raw = rest.pop() as Buffer;
		const [flags, date] = rest as [string[]?, string?];
		const { uid } = folder.add(raw, flags, date ? new Date(date) : undefined);
		const told = server.capabilities.has('UIDPLUS');
		return `OK ${told ? `[APPENDUID ${folder.uidValidity} ${uid}] ` : ''}Appended`;
	}),
};
