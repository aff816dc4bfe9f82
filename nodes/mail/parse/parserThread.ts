import { parentPort } from 'node:worker_threads';

import { freeMemory } from '../freeMemory';
import { parseMessage } from './parseMessage';
import { asBuffer, pack, type ParseRequest } from './wire';

parentPort?.on('message', ({ bytes, options }: ParseRequest) => {
	const { packed, transfer } = pack(parseMessage(asBuffer(bytes), options));
	parentPort?.postMessage(packed, transfer);
	freeMemory(bytes.buffer);
});
