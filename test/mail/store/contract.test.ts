import { hash } from 'node:crypto';

import { MemoryDatabase } from '../../support/MemoryStore';
import contract from './contract';

test.each(Object.entries(contract))('the stand-in: %s', async (_name, check) => {
	const database = new MemoryDatabase();
	const owners = [
		{ workflowId: 'one', nodeId: 'a' },
		{ workflowId: 'one', nodeId: 'ba' },
		{ workflowId: 'two', nodeId: 'a' },
	];
	const [store, sibling, stranger] = owners.map((owner) => database.storeOf(owner));
	const digest = (value: string) => hash('md5', value, 'base64');
	const addFormat1 = (row: string, values: string[]) => store.format1.set(row, values.map(digest));

	await check({ database, owners, store, sibling, stranger, addFormat1 });
});
