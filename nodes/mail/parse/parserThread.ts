import { parentPort } from 'node:worker_threads';

import { freeMemory } from '../freeMemory';
import { splitMbox } from './mailFile';
import { parseMessage } from './parseMessage';
import { asBuffer, pack, type ParseRequest } from './ParserWorker';

parentPort?.on('message', ({ bytes, options }: ParseRequest) => {
	if (!options) {
		const mails = splitMbox(asBuffer(bytes));
		return parentPort?.postMessage(mails, [bytes.buffer as ArrayBuffer]);
	}
	const { packed, transfer } = pack(parseMessage(asBuffer(bytes), options));
	parentPort?.postMessage(packed, transfer);
	freeMemory(bytes.buffer);
});
