// What every Store must do. Plain JavaScript, as it runs both in jest and inside n8n.
const assert = require('node:assert');

const same = (actual, expected) => assert.equal(JSON.stringify(actual), JSON.stringify(expected));
const keysOf = async (rows) => [...(await rows).keys()];
const fill = (store, keys) => store.write({ set: keys.map((key) => [key, key]) });
const times = (count, work) => Promise.all(Array.from({ length: count }, (_, n) => work(n)));

/**
 * Each case gets an empty `store`, a `sibling` of another node in its workflow, and a `stranger`
 * with the same node ID in another workflow. `addFormat1` writes to `store` as 0.2.0 did.
 */
module.exports = {
	async 'any JSON comes back as it was written'({ store }) {
		const values = [0, false, null, '', '12', "'?$1", '\0\ud800é😀', [], { b: [1], a: null }];
		values.push('x'.repeat(1_000_000));
		await store.write({ set: values.map((value, n) => [`k${n}`, value]) });
		for (const [n, value] of values.entries()) same(await store.getOne(`k${n}`), value);
		same(await keysOf(store.get(['missing', 'k0', 'k0'])), ['k0']);
		same(await keysOf(store.get([])), []);
	},

	async 'a prefix has no wildcards, minds case, and lists in the order of bytes'({ store }) {
		const keys = ['A/1', 'a', 'a!', 'a%', 'a/10', 'a/2', 'a/B', 'a/a', 'a/~~', 'a0', 'a\\', 'a_'];
		await fill(store, keys.toReversed());
		same(await keysOf(store.list('')), keys);
		same(await keysOf(store.list('a/')), ['a/10', 'a/2', 'a/B', 'a/a', 'a/~~']);
		same(await keysOf(store.list('a/', 2)), ['a/10', 'a/2']);
		for (const key of ['A/1', 'a%', 'a\\', 'a_']) same(await keysOf(store.list(key)), [key]);
		await store.write({ removePrefixes: ['a/', 'a_', 'a%'] });
		same(await keysOf(store.list('')), ['A/1', 'a', 'a!', 'a0', 'a\\']);
	},

	async 'the longest key fits, and a bad key changes nothing'({ store }) {
		await fill(store, ['k'.repeat(180)]);
		for (const key of ['k'.repeat(181), 'a b', 'é', 'a\0']) {
			await assert.rejects(store.write({ removePrefixes: ['k'], set: [[key, 1]] }), /key/);
		}
		await assert.rejects(store.write({ removePrefixes: ['k'], set: [['a', undefined]] }));
		same(await keysOf(store.list('')), ['k'.repeat(180)]);
	},

	async 'nodes and workflows keep their rows apart, and all can be listed'(stage) {
		const { database, store, sibling, stranger, owners } = stage;
		await fill(store, ['all/1']);
		await fill(sibling, ['all/1', 'all/2', 'other']);
		await fill(stranger, ['all/1', 'all/3']);
		await store.updateShared('all/shared', () => 1);
		same(await keysOf(store.list('')), ['all/1']);
		await sibling.write({ remove: ['all/1'] });
		await stranger.write({ removePrefixes: ['all/1'] });
		same(
			await database.listAll('all/'),
			owners.map((owner, n) => ({ owner, key: `all/${n + 1}`, value: `all/${n + 1}` })),
		);
	},

	async 'a write happens only where every row is as expected'({ store }) {
		await store.write({ set: Object.entries({ owner: { token: 1 }, old: 1 }) });
		const changes = { set: [['new', 1]], remove: ['old'] };
		same(await store.write(changes, { owner: { token: 2 } }), false);
		same(await store.write(changes, { owner: undefined }), false);
		same(await store.write(changes, { owner: { token: 1 }, absent: null }), false);
		same(await keysOf(store.list('')), ['old', 'owner']);
		same(await store.write(changes, { owner: { token: 1 }, absent: undefined }), true);
		same(await keysOf(store.list('')), ['new', 'owner']);
	},

	async 'removals come first, and the last value for a key counts'({ store }) {
		const set = [1, 2].map((value) => ['a', value]);
		await store.write({ set, remove: ['a'], removePrefixes: ['a'] });
		same([...(await store.list(''))], [['a', 2]]);
	},

	async 'of racing inserts and swaps, one wins'({ store }) {
		const inserted = await times(20, (n) =>
			store.write({ set: [['owner', n]] }, { owner: undefined }),
		);
		const owner = inserted.indexOf(true);
		same([inserted.filter(Boolean).length, await store.getOne('owner')], [1, owner]);
		const swapped = await times(20, (n) => store.write({ set: [['owner', 100 + n]] }, { owner }));
		same(swapped.filter(Boolean).length, 1);
	},

	async 'racing updates lose nothing, whatever the order of their keys'({ store }) {
		await times(30, (n) => {
			const keys = n % 2 ? ['a', 'b'] : ['b', 'a'];
			return store.update(keys, (rows) => ({ set: keys.map((k) => [k, (rows.get(k) ?? 0) + 1]) }));
		});
		same([...(await store.list('')).values()], [30, 30]);
	},

	async 'an update that throws passes its error on'({ store }) {
		const error = new Error('No');
		const refuse = () => {
			throw error;
		};
		await assert.rejects(store.update(['a'], refuse), (thrown) => thrown === error);
		same(await store.write({ set: [['a', 1]] }, { a: undefined }), true);
	},

	async 'a shared row is one row for all workflows'({ database, store, stranger }) {
		await store.updateShared('count/other', () => 100);
		const counts = await times(20, (n) =>
			(n % 2 ? store : stranger).updateShared('count', (count = 0) => count + 1),
		);
		same(
			counts.sort((a, b) => a - b),
			await times(20, (n) => n + 1),
		);
		same(
			[await database.removeShared('count'), await database.removeShared('count')],
			[true, false],
		);
	},

	async 'one batch takes more rows than a statement has parameters'({ store }) {
		const keys = await times(12_000, (n) => `many/${n}`);
		await fill(store, keys);
		same((await store.get(keys)).size, keys.length);
		await store.write({ remove: keys.slice(1) });
		same(await keysOf(store.list('')), ['many/0']);
	},

	async 'rows of format 1 are read, and replaced in one write'({ store, sibling, addFormat1 }) {
		await addFormat1('sent1/700/a', ['taken', 'sent']);
		await addFormat1('ledger1/a', ['taken']);
		const digests = ['taken', 'sent'].map((v) => require('node:crypto').hash('md5', v, 'base64'));
		same([...(await store.listFormat1('sent1/'))], [['sent1/700/a', digests]]);
		same([await keysOf(store.list('')), await keysOf(sibling.listFormat1(''))], [[], []]);
		await store.write({ set: [['a', 1]], removeFormat1: ['sent1/'] });
		same(await keysOf(store.listFormat1('')), ['ledger1/a']);
	},
};
