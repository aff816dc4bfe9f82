import { Receipt } from '../../../nodes/mail/trigger/ledger/Receipt';
import { ExecutionHandOff } from '../../../nodes/MailroomTrigger/ExecutionHandOff';
import { MemoryRowStore } from '../../support/MemoryRowStore';

afterEach(() => delete process.env.EXECUTIONS_MODE);

test('an execution on a worker succeeds even if its receipt cannot be removed', async () => {
	process.env.EXECUTIONS_MODE = 'queue';
	const store = new MemoryRowStore();
	store.clear = () => Promise.reject(new Error('The database is locked'));
	let resolve;
	const promise = new Promise((settle) => (resolve = settle));
	const host: any = {
		helpers: { createDeferredPromise: () => ({ promise, resolve }) },
		async emit([[{ json }]], _response, done) {
			await new Receipt(store, json.batchId).writeOutcomes(['whole']);
			done.resolve({ status: 'success' });
		},
	};
	const mail: any = { entry: { uid: '1' }, bytes: Buffer.from('Subject: Hi') };
	const result = await new ExecutionHandOff(host, store).deliver([{ mail, attempt: 1 }]);
	expect(result).toEqual({ status: 'success', outcomes: ['whole'] });
});
