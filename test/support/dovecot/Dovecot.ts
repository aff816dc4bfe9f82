import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';

import { certificates } from '../certificates';
import { freePort } from '../freePort';
import { answers, Service } from '../services/Service';
import {
	createServiceFolder,
	giveToServiceAccount,
	serviceAccount,
} from '../services/serviceAccount';
import { configuration, type DovecotPorts } from './configuration';
import { DovecotUser } from './DovecotUser';

/** A real Dovecot with IMAP, POP3 and LMTP on free loopback ports. */
export class Dovecot {
	private readonly service: Service;

	constructor(
		readonly folder: string,
		readonly ports: DovecotPorts,
		readonly ca: string,
		private overrides: string,
	) {
		const env = { PATH: [process.env.PATH, '/usr/sbin'].join(delimiter) };
		this.service = new Service(
			'dovecot',
			['-F', '-c', join(folder, 'dovecot.conf')],
			{ ...serviceAccount.ids, cwd: folder, env },
			() => answers(ports.pop3),
		);
	}

	/** Has a line for each login and logout. */
	get log() {
		return readFileSync(join(this.folder, 'log'), 'utf8');
	}

	/** An account, by default a new and empty one. The part before the @ names its mailbox. */
	user(address = `user-${randomUUID().slice(0, 8)}@example.test`) {
		return new DovecotUser(this, address);
	}

	/** Starts it on the same mail and ports, with other configuration lines if given. */
	async start(overrides = this.overrides) {
		this.overrides = overrides;
		const text = configuration(this.folder, this.ports, overrides);
		await writeFile(join(this.folder, 'dovecot.conf'), text);
		await rm(join(this.folder, 'run/master.pid'), { force: true });
		await this.service.start();
	}

	/** Ends it at once, with all its connections. */
	stop() {
		return this.service.kill();
	}

	async restart(overrides?: string) {
		await this.stop();
		await this.start(overrides);
	}

	async close() {
		await this.stop();
		await rm(this.folder, { recursive: true, force: true, maxRetries: 3 });
	}
}

export async function startDovecot(overrides = '') {
	const folder = await createServiceFolder('dovecot');
	const { ca, cert, key } = await certificates();
	await writeFile(join(folder, 'cert.pem'), cert);
	await writeFile(join(folder, 'key.pem'), key);
	await mkdir(join(folder, 'mail'));
	await giveToServiceAccount(join(folder, 'mail'));
	const ports = {
		imap: await freePort(),
		imaps: await freePort(),
		pop3: await freePort(),
		pop3s: await freePort(),
		lmtp: await freePort(),
	};
	const dovecot = new Dovecot(folder, ports, ca, overrides);
	await dovecot.start().catch(async (error) => {
		await dovecot.close();
		throw error;
	});
	return dovecot;
}
