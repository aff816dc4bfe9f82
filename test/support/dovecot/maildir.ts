import { chownSync, mkdirSync, renameSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

import { serviceAccount } from '../services/serviceAccount';

const FLAG_LETTERS = {
	'\\Draft': 'D',
	'\\Flagged': 'F',
	'\\Answered': 'R',
	'\\Seen': 'S',
	'\\Deleted': 'T',
};

export interface WriteOptions {
	/** Mail without flags is \Recent. */
	flags?: Array<keyof typeof FLAG_LETTERS>;
	/** The time of receipt. */
	date?: Date;
}

let sequence = 0;

export function createMaildir(path: string) {
	for (const part of ['', 'cur', 'new', 'tmp']) {
		mkdirSync(join(path, part), { recursive: true });
		chownSync(join(path, part), serviceAccount.ids.uid, serviceAccount.ids.gid);
	}
}

/** Dovecot numbers new files in the order of the time in their names. */
export function writeToMaildir(path: string, mail: Buffer | string, options: WriteOptions) {
	const { flags = [], date } = options;
	const name = `${1_700_000_000 + sequence++}.M1P${process.pid}.test`;
	const draft = join(path, 'tmp', name);
	writeFileSync(draft, mail);
	chownSync(draft, serviceAccount.ids.uid, serviceAccount.ids.gid);
	if (date) utimesSync(draft, date, date);
	const letters = flags.map((flag) => FLAG_LETTERS[flag]).sort();
	renameSync(draft, join(path, flags.length ? `cur/${name}:2,${letters.join('')}` : `new/${name}`));
}
