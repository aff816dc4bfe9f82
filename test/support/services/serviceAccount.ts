import { execFileSync } from 'node:child_process';
import { chown } from 'node:fs/promises';
import { userInfo } from 'node:os';

import { temporaryFolder } from './cleanUp';

const user = process.getuid?.() === 0 ? 'nobody' : userInfo().username;
const id = (flag: string) => execFileSync('id', [flag, user], { encoding: 'utf8' }).trim();

/** Who runs Dovecot and PostgreSQL, which refuse to work as root. */
export const serviceAccount = {
	user,
	group: id('-gn'),
	ids: { uid: Number(id('-u')), gid: Number(id('-g')) },
};

export function giveToServiceAccount(path: string) {
	return chown(path, serviceAccount.ids.uid, serviceAccount.ids.gid);
}

export async function createServiceFolder(name: string) {
	const folder = await temporaryFolder(name);
	await giveToServiceAccount(folder);
	return folder;
}
