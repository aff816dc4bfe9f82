import { makeToken, referenceFor, taggedSubject } from '../../../nodes/mail/answers/token';
import { WaitKeeper } from '../../../nodes/mail/answers/WaitKeeper';
import { type Request, type Wait, WaitRows } from '../../../nodes/mail/answers/waits';
import { connectImap } from '../../../nodes/mail/imap/connectImap';
import { bounceOf } from '../../support/bounce';
import { CAPABILITIES, type ImapServerOptions, startImapServer } from '../../support/imapServer';
import { MemoryDatabase } from '../../support/MemoryStore';
import { emailOf, replyTo } from '../../support/replyTo';
import { waitFor } from '../../support/waitFor';

const [SHOP, ANNA, BEN] = ['shop', 'anna', 'ben'].map((name) => `${name}@example.test`);
const cleanUps: Array<() => unknown> = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

async function stage(options: ImapServerOptions = {}, endedForMs = 0) {
	const folders = { Done: {}, Sent: { attributes: ['\\Sent'] } };
	const server = await startImapServer({ folders, ...options });
	const database = new MemoryDatabase();
	const store = database.storeOf({ workflowId: 'w', nodeId: 'n' });
	const states = new Map<string, 'asleep' | 'running'>();
	const woken: string[] = [];
	const account = server.account({ trustedChecker: { names: ['mx.example.test'] } });
	const keeper = new WaitKeeper(
		{
			database,
			pollMs: 0,
			executionStates: async () => states,
			async wake(id) {
				woken.push(id);
				states.set(id, 'running');
			},
			connect: (_wait, signal) =>
				connectImap(account, { signal }, async (session) => session, { dedicated: true }),
			log() {},
		},
		0,
		endedForMs,
	);
	cleanUps.push(() => (keeper.stop(), server.close()));
	const until = (probe: () => unknown) =>
		waitFor(async () => (await keeper.step(), probe()), { what: String(probe), timeoutMs: 20_000 });

	/** A wait for one email, as the node would begin it. */
	async function ask(more: Partial<Wait> = {}, asked: Partial<Request> = {}) {
		const id = String(states.size);
		const token = makeToken('secret', id);
		const messageId = `<${id}@example.test>`;
		const email = emailOf(
			{
				From: SHOP,
				To: ANNA,
				Subject: taggedSubject('Refund?', token),
				'Message-ID': messageId,
				References: referenceFor(token, SHOP),
			},
			'May we?',
		);
		const request = { item: 0, token, messageIds: [messageId], from: SHOP, to: [ANNA], others: [] };
		const wait: Wait = {
			...{ id, executionId: id, mailbox: 'm', node: {}, isApproval: false },
			...{ requests: [{ ...request, ...asked }], since: Date.now(), deadline: Date.now() + 1e6 },
			...more,
		};
		const rows = new WaitRows(store, id);
		states.set(id, 'asleep');
		await rows.write(wait);
		const answer = async () => {
			await until(() => woken.includes(id));
			return (await rows.answers(wait)).get(0);
		};
		return { id, email, messageId, rows, answer };
	}
	const idling = () => until(() => server.commands.at(-1) === 'IDLE');
	return { server, store, states, woken, keeper, until, ask, idling };
}

test('a reply is matched by each of its marks alone', async () => {
	const { server, ask, idling } = await stage();
	const replaced = (email: string) =>
		email.replace(/Message-ID: .*/, 'Message-ID: <new@relay.test>');
	const variants = [
		(email: string) => replyTo(email, 'Fine', { Subject: 'Other', References: '' }),
		(email: string) => replyTo(replaced(email), 'Fine', { Subject: 'Other' }),
		(email: string) => replyTo(replaced(email), 'Fine', { References: '', From: BEN }),
	];
	for (const variant of variants) {
		const { email, answer } = await ask();
		await idling();
		server.addMail(variant(email));
		expect(await answer()).toEqual({ outcome: 'replied', text: 'Fine' });
	}
	expect(
		server.commands.filter((line) => /SEARCH.*(HEADER|SUBJECT)|STORE|^SELECT/.test(line)),
	).toEqual([]);
});

test('many answers are downloaded together, and the earliest of a request counts', async () => {
	const { server, ask } = await stage();
	const asked = [];
	for (let n = 0; n < 40; n++) asked.push(await ask());
	const secondsAgo = (seconds: number) => new Date(Date.now() - seconds * 1000);
	for (const { id, email } of asked) {
		server.addMail(replyTo(email, 'Later'), { date: secondsAgo(5) });
		server.addMail(replyTo(email, `First ${id}`), { date: secondsAgo(10) });
	}
	for (const { id, answer } of asked) expect(await answer()).toMatchObject({ text: `First ${id}` });
	expect(server.commands.filter((line) => line.includes('BODY.PEEK[]'))).toHaveLength(1);
});

test('what is no answer is passed over', async () => {
	const { server, ask } = await stage();
	const { email, messageId, answer } = await ask({ isApproval: true }, { others: [BEN] });
	const yes = (headers: Record<string, string>) => replyTo(email, 'Yes', headers);
	const failed = 'mx.example.test; dmarc=fail header.from=example.test';
	const other = await ask({ isApproval: true });
	for (const mail of [
		email,
		yes({ 'Auto-Submitted': 'auto-replied' }),
		yes({ 'Auto-Submitted': 'auto-generated', 'In-Reply-To': '' }),
		yes({ Precedence: 'bulk' }),
		yes({ From: BEN }),
		yes({ From: `"${ANNA}" <${BEN}>` }),
		yes({ From: `${ANNA}, ${BEN}` }),
		yes({ 'Authentication-Results': failed }),
		replyTo(other.email, 'Yes', {
			References: `${referenceFor(makeToken('secret', '0'), SHOP)} <a@b>`,
		}),
		bounceOf(messageId, ANNA, { action: 'delayed' }),
		bounceOf(messageId, BEN),
	]) {
		server.addMail(mail);
	}
	server.addMail(yes({}), { flags: ['\\Draft'] });
	server.addMail(yes({}), { folder: 'Sent' });
	await other.answer();

	server.addMail(replyTo(email, 'No', { From: ANNA.toUpperCase() }));

	expect(await answer()).toEqual({ outcome: 'declined', text: 'No' });
});

test("the owner's own follow-up is no reply, unless the owner was asked", async () => {
	const { server, ask } = await stage();
	const [toAnna, toSelf] = [await ask(), await ask({}, { to: [SHOP], messageIds: [] })];
	server.addMail(toSelf.email);
	for (const { email } of [toAnna, toSelf]) server.addMail(replyTo(email, 'Mine', { From: SHOP }));
	server.addMail(replyTo(toAnna.email, 'Hers'));
	expect([(await toAnna.answer())!.text, (await toSelf.answer())!.text]).toEqual(['Hers', 'Mine']);
});

test("a yes to somebody else's question in the thread approves nothing", async () => {
	const { server, ask } = await stage();
	const { email, answer } = await ask({ isApproval: true });
	const question = replyTo(email, 'Hello,\n\nshall we wait?', { From: BEN, To: ANNA });
	server.addMail(replyTo(question, 'Yes'));
	expect(await answer()).toEqual({ outcome: 'replied', text: 'Yes' });
});

test("a yes to another email with the request's subject approves nothing", async () => {
	const { server, ask } = await stage();
	const outcomeWith = async (references: (messageId: string) => string) => {
		const { email, messageId, answer } = await ask({ isApproval: true });
		server.addMail(replyTo(email, 'Yes', { 'In-Reply-To': '', References: references(messageId) }));
		return (await answer())!.outcome;
	};
	expect([
		await outcomeWith(() => '<other@example.test>'),
		await outcomeWith((id) => `${id} <other@example.test>`),
		await outcomeWith((id) => `${id} ${referenceFor(makeToken('secret', 'x'), SHOP)} <a@b>`),
		await outcomeWith((id) => id),
		await outcomeWith(() => ''),
	]).toEqual(['replied', 'replied', 'replied', 'approved', 'approved']);
});

test('a reply that comes through a mailing list counts', async () => {
	const { server, ask } = await stage();
	const { email, answer } = await ask();
	server.addMail(replyTo(email, 'Fine', { Precedence: 'bulk', 'List-Id': '<desk.example.test>' }));
	expect(await answer()).toMatchObject({ text: 'Fine' });
});

test.each(['headers', 'source'])(
	'a reply is asked for again if its %s did not come',
	async (part) => {
		const { server, ask, until } = await stage();
		let refusals = 0;
		server.faults.fetch = (_uid, asked) => (asked === part ? (refusals++, 'empty') : undefined);
		const { email, answer } = await ask({ deadline: Date.now() + 3000 });
		server.addMail(replyTo(email, 'Fine'));
		await until(() => refusals > 0 && server.commands.at(-1) === 'IDLE');
		server.faults.fetch = undefined;
		expect(await answer()).toMatchObject({ text: 'Fine' });
	},
);

test('a reply is not forgotten when its folder cannot be opened for a moment', async () => {
	const { server, ask } = await stage({ folders: { Done: {}, Later: {} } });
	const { email, answer } = await ask({ deadline: Date.now() });
	server.addMail(replyTo(email, 'Fine'), { folder: 'Done' });
	server.addMail(emailOf({ Subject: 'Other' }, 'Hi'), { folder: 'Later' });
	let opened = 0;
	server.faults.command = () =>
		/^EXAMINE .*Done/.test(server.commands.at(-1)!) && ++opened === 2 ? 'NO Try later' : undefined;
	expect(await answer()).toMatchObject({ text: 'Fine' });
	expect(opened).toBeGreaterThan(2);
});

test('a bounce ends a request once nobody in To is left', async () => {
	const { server, ask, woken, until } = await stage();
	const [one, two] = [await ask(), await ask({}, { to: [ANNA, BEN] })];
	const withReplacedId = bounceOf('<new@relay.test>', 'forwarded@example.test').replace(
		'Message-ID:',
		`${/References: .*/.exec(one.email)![0]}\r\nMessage-ID:`,
	);
	server.addMail(bounceOf(two.messageId, ANNA));
	server.addMail(withReplacedId);
	await until(() => woken.length > 0);
	expect([woken, await one.answer()]).toEqual([[one.id], { outcome: 'bounced', text: '' }]);

	server.addMail(bounceOf(two.messageId, BEN));
	expect(await two.answer()).toMatchObject({ outcome: 'bounced' });
});

test('a reply that is moved before it is seen is found, and then kept', async () => {
	const { server, ask, idling } = await stage();
	const { email, answer, rows } = await ask();
	await idling();
	const reply = replyTo(email, 'Fine');

	server.folder().remove([server.folder().add(Buffer.from(reply))]);
	server.addMail(reply, { folder: 'Done' });

	expect(await answer()).toMatchObject({ text: 'Fine' });
	server.createFolder('Done');
	const { bytes, place, entry } = await rows.email(0);
	expect([String(bytes), place.folder, entry.receivedDate]).toEqual([
		reply,
		'Done',
		expect.any(Date),
	]);
});

test('a reply that comes before its wait is known is not missed', async () => {
	const { server, ask, until, states } = await stage();
	const first = await ask();
	const token = makeToken('secret', String(states.size));
	server.addMail(emailOf({ From: ANNA, Subject: taggedSubject('Re:', token) }, 'Quick'));
	server.addMail(replyTo(first.email, 'Fine'));
	await until(() => server.downloads.length > 0);

	expect(await (await ask()).answer()).toMatchObject({ text: 'Quick' });

	const old = await ask({ since: Date.now() - 10 * 86_400_000 });
	server.addMail(replyTo(old.email, 'Old'), { date: new Date(Date.now() - 9 * 86_400_000) });
	expect(await old.answer()).toMatchObject({ text: 'Old' });
});

test('at the deadline it looks once more, also where the server told of nothing', async () => {
	const { server, ask, idling } = await stage();
	server.faults.silentIdle = true;
	const deadline = Date.now() + 1500;
	const [answered, silent] = [await ask({ deadline }), await ask({ deadline })];
	await idling();
	server.addMail(replyTo(answered.email, 'Late'), { folder: 'Done' });

	expect([await answered.answer(), await silent.answer()]).toEqual([
		{ outcome: 'replied', text: 'Late' },
		undefined,
	]);
	expect((await silent.rows.read())!.lookedAt).toBeGreaterThanOrEqual(deadline);
});

test('a mailbox that cannot be read at the deadline is a failure, and no time-out', async () => {
	const { server, ask } = await stage();
	server.password = 'changed';
	const { answer, rows } = await ask({ deadline: Date.now() });
	await answer();
	expect(await rows.read()).toMatchObject({ lookedAt: 0, failure: { code: 'LOGIN_REFUSED' } });
});

test.each([
	['a broken link', {}],
	['a server without IDLE', { capabilities: CAPABILITIES.filter((name) => name !== 'IDLE') }],
])('%s loses no reply', async (name, options) => {
	const { server, ask, until } = await stage(options);
	const { email, answer } = await ask();
	await until(() => server.commands.some((line) => line.includes('Done')));
	if (name === 'a broken link') server.dropConnections();
	server.addMail(replyTo(email, 'Fine'));
	expect(await answer()).toMatchObject({ text: 'Fine' });
});

test('200 waits share one connection, and download only their answers', async () => {
	const { server, ask, woken, until } = await stage();
	const waits = [];
	for (let n = 0; n < 200; n++) waits.push(await ask());
	for (let n = 0; n < 50; n++)
		server.addMail(emailOf({ Subject: 'Other', References: '<a@b>' }, 'Hi'));
	for (const { email } of waits) server.addMail(replyTo(email, 'Fine'));

	await until(() => woken.length === 200);

	expect([server.connections, server.downloads.length]).toEqual([1, 200]);
});

test('an execution is woken only while it sleeps in this wait, and an ended one leaves nothing', async () => {
	const { server, ask, states, woken, until, store, keeper } = await stage();
	const [late, movedOn, stopped] = [await ask(), await ask(), await ask()];
	for (const { id } of [late, movedOn]) states.set(id, 'running');
	states.delete(stopped.id);
	for (const { email } of [late, movedOn]) server.addMail(replyTo(email, 'Fine'));
	await until(() => store.rows.has(`wait1/${movedOn.id}/answer/0`));
	await keeper.step();
	expect(woken).toEqual([]);

	await movedOn.rows.remove();
	for (const { id } of [late, movedOn]) states.set(id, 'asleep');
	await late.answer();
	states.clear();

	await until(() => store.rows.size === 0 && server.clients.size === 0);
	expect([woken, store.shared.size]).toEqual([[late.id], 0]);
});

test('an execution that seems to have ended for a moment keeps its wait', async () => {
	const { server, ask, states, keeper } = await stage({}, 60_000);
	const { id, email, answer } = await ask();
	states.delete(id);
	await keeper.step();
	states.set(id, 'asleep');
	server.addMail(replyTo(email, 'Fine'));
	expect(await answer()).toMatchObject({ text: 'Fine' });
});
