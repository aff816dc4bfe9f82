import { readMailboxAccount } from '../../../shared/account/readAccount';
import {
	runConnectionTest,
	testConnectionChoice,
	testConnectionOptions,
} from '../../../shared/account/testConnection';
import type { Operation } from '../operation';

export const testConnection: Operation = {
	option: testConnectionChoice,
	fields: [testConnectionOptions],
	run: async (run) => run.output(0, await runConnectionTest(run.host, readMailboxAccount)),
};
