import { tmpdir } from 'node:os';

import { freePort } from '../freePort';
import { answers, Service } from './Service';

export async function startRedis() {
	const port = await freePort();
	const args = ['--bind', '127.0.0.1', '--port', String(port), '--save', ''];
	const service = new Service('redis-server', args, { cwd: tmpdir() }, () =>
		answers(port, 'PING\r\n'),
	);
	await service.start();
	return { port, close: () => service.kill() };
}
