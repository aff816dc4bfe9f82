import { existsSync } from 'node:fs';
import { rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { connect } from 'amqplib';

import { freePort } from '../freePort';
import { answers, Service } from './Service';
import { createServiceFolder, serviceAccount } from './serviceAccount';

/** Debian's wrapper on the PATH would switch to the system's account and folders. */
const DEBIAN_SERVER = '/usr/lib/rabbitmq/bin/rabbitmq-server';
const EPMD_NAMES_REQUEST = '\x00\x01n';

/** A broker with a port mapper of its own, as Erlang would leave the shared one running. */
export async function startRabbitMq() {
	const folder = await createServiceFolder('rabbitmq');
	const [port, epmdPort, distributionPort] = [await freePort(), await freePort(), await freePort()];
	await writeFile(join(folder, 'rabbitmq.conf'), `listeners.tcp.1 = 127.0.0.1:${port}\n`);
	const env = {
		PATH: process.env.PATH,
		HOME: folder,
		LANG: 'C.UTF-8',
		ERL_EPMD_ADDRESS: '127.0.0.1',
		ERL_EPMD_PORT: String(epmdPort),
		ERL_FLAGS: '-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none',
		RABBITMQ_NODENAME: 'mailroom@localhost',
		RABBITMQ_DIST_PORT: String(distributionPort),
		RABBITMQ_CONF_ENV_FILE: join(folder, 'rabbitmq-env.conf'),
		RABBITMQ_CONFIG_FILE: join(folder, 'rabbitmq.conf'),
		RABBITMQ_ADVANCED_CONFIG_FILE: join(folder, 'advanced.config'),
		RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, 'plugins'),
		RABBITMQ_MNESIA_BASE: join(folder, 'data'),
		RABBITMQ_LOG_BASE: folder,
		RABBITMQ_LOGS: '-',
	};
	const options = { ...serviceAccount.ids, cwd: folder, env };
	const credential = { hostname: '127.0.0.1', port, username: 'guest', password: 'guest' };

	const epmd = new Service('epmd', [], options, () => answers(epmdPort, EPMD_NAMES_REQUEST));
	const server = existsSync(DEBIAN_SERVER) ? DEBIAN_SERVER : 'rabbitmq-server';
	const broker = new Service(server, [], options, () => answers(port, 'AMQP\x00\x00\x09\x01'));
	await epmd.start();
	await broker.start();
	const connection = await connect(credential);

	return {
		/** The fields of n8n's `rabbitmq` credential. */
		credential,
		channel: await connection.createChannel(),
		async close() {
			await connection.close();
			await broker.kill();
			await epmd.kill();
			await rm(folder, { recursive: true, force: true });
		},
	};
}
