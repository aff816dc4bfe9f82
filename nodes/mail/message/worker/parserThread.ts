import { parentPort } from 'node:worker_threads';

import { parseMessage } from '../parseMessage';
import { asBuffer, pack, type ParseRequest } from './wire';

parentPort?.on('message', async ({ bytes, options }: ParseRequest) => {
	const { packed, transfer } = pack(await parseMessage(asBuffer(bytes), options));
	parentPort?.postMessage(packed, transfer);
});
