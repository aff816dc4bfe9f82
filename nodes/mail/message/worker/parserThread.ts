import { parentPort } from 'node:worker_threads';

import { parseMessage } from '../parseMessage';
import { asBuffer, pack, type ParseRequest } from './wire';

parentPort?.on('message', ({ bytes, options }: ParseRequest) => {
	// A rejection ends this thread with an error, which ParserWorker reports.
	void parseMessage(asBuffer(bytes), options).then((message) => {
		const { packed, transfer } = pack(message);
		parentPort?.postMessage(packed, transfer);
	});
});
