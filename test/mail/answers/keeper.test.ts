import { isForWait } from '../../../nodes/mail/answers/isForWait';
import { accountDigest } from '../../../nodes/mail/answers/MailboxWatcher';
import { lettersOf } from '../../../nodes/mail/answers/quotedRequest';
import { makeToken, referenceFor, taggedSubject } from '../../../nodes/mail/answers/token';
import { type ExecutionState, WaitKeeper } from '../../../nodes/mail/answers/WaitKeeper';
import { type Request, type Wait, WaitRows } from '../../../nodes/mail/answers/waits';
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
	const states = new Map<string, ExecutionState>();
	const woken: string[] = [];
	const credential = {
		account: server.account({ trustedChecker: { names: ['mx.example.test'] } }),
	};
	const keeper = new WaitKeeper(
		{
			database,
			pollMs: 0,
			executionStates: async () => states,
			async wake(id) {
				woken.push(id);
				states.set(id, 'running');
			},
			revive: async (id) => void states.set(id, 'asleep'),
			readAccount: async () => credential.account,
			context: {},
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
		const request: Request = {
			...{ token, messageIds: [messageId], from: SHOP, to: [ANNA], others: [], workflows: ['w'] },
			...{ onOtherReply: 'continue', since: Date.now(), openUntil: Date.now() + 1e6 },
			sent: { subject: 'Refund?', senders: [SHOP], names: [], bodies: [lettersOf('May we?')] },
			...{ isReusable: false, replies: [], bounced: [], toAskAgain: [], ...asked },
		};
		const wait: Wait = {
			...{
				id,
				executionId: id,
				mailbox: 'm',
				node: { workflowId: 'w', node: { type: 'mailroomSend' } },
				account: accountDigest(credential.account),
			},
			...{ tokens: { 0: token }, since: Date.now(), deadline: Date.now() + 1e6 },
			...more,
		};
		const rows = new WaitRows(store, id);
		states.set(id, 'asleep');
		await rows.changeRequests([token], (one) => one, { missing: new Map([[token, request]]) });
		await rows.write(wait);
		const stored = async () => (await rows.requests([token])).get(token)!;
		const answer = async () => {
			await until(() => woken.includes(id));
			return (await stored()).answer;
		};
		const press = (label: string, headers = {}) => {
			const Subject = `${label} [ref:${token}:${label === 'Approve' ? 'yes' : 'no'}] Refund?`;
			return emailOf({ From: ANNA, Subject, ...headers }, '');
		};
		return { id, token, email, messageId, rows, stored, answer, press };
	}
	const idling = () => until(() => server.commands.at(-1) === 'IDLE');
	return { server, database, credential, store, states, woken, keeper, until, ask, idling };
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
	const { email, messageId, answer } = await ask({}, { approvers: 'any', others: [BEN] });
	const yes = (headers: Record<string, string>) => replyTo(email, 'Yes', headers);
	const failed = 'mx.example.test; dmarc=fail header.from=example.test';
	const other = await ask({}, { approvers: 'any' });
	for (const mail of [
		email,
		yes({ 'Auto-Submitted': 'auto-replied' }),
		yes({ 'Auto-Submitted': 'auto-generated', 'In-Reply-To': '' }),
		yes({ Precedence: 'bulk' }),
		yes({ 'Auto-Submitted': 'auto-generated', 'List-Id': '<desk.example.test>' }),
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
	const { email, answer } = await ask({}, { approvers: 'any' });
	const question = replyTo(email, 'Hello,\n\nshall we wait?', { From: BEN, To: ANNA });
	server.addMail(replyTo(question, 'Yes'));
	expect(await answer()).toEqual({ outcome: 'replied', text: 'Yes' });
});

test("a yes to another email with the request's subject approves nothing", async () => {
	const { server, ask } = await stage();
	const outcomeWith = async (references: (messageId: string) => string) => {
		const { email, messageId, answer } = await ask({}, { approvers: 'any' });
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

test('a bounce is asked for again if it did not come', async () => {
	const { server, ask, until } = await stage();
	let refusals = 0;
	server.faults.fetch = (_uid, part) => (part === 'source' ? (refusals++, 'empty') : undefined);
	const { messageId, answer } = await ask({ deadline: Date.now() + 3000 });
	server.addMail(bounceOf(messageId, ANNA));
	await until(() => refusals > 0 && server.commands.at(-1) === 'IDLE');
	server.faults.fetch = undefined;
	expect(await answer()).toMatchObject({ outcome: 'bounced' });
});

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
	const { email, token, answer, rows } = await ask();
	await idling();
	const reply = replyTo(email, 'Fine');

	server.folder().remove([server.folder().add(Buffer.from(reply))]);
	server.addMail(reply, { folder: 'Done' });

	expect(await answer()).toMatchObject({ text: 'Fine' });
	server.createFolder('Done');
	const { bytes, place, entry } = (await rows.email(token))!;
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

test('an execution is woken only while it sleeps in this wait, and an ended one leaves no wait', async () => {
	const { server, ask, states, woken, until, store, keeper } = await stage();
	const [late, movedOn, stopped] = [await ask(), await ask(), await ask()];
	for (const { id } of [late, movedOn]) states.set(id, 'running');
	states.delete(stopped.id);
	for (const { email } of [late, movedOn]) server.addMail(replyTo(email, 'Fine'));
	await until(async () => (await movedOn.stored()).answer);
	await keeper.step();
	expect(woken).toEqual([]);

	await movedOn.rows.close([movedOn.token]);
	for (const { id } of [late, movedOn]) states.set(id, 'asleep');
	await late.answer();
	states.clear();

	await until(
		async () => (await store.list('wait2/open/')).size === 0 && server.clients.size === 0,
	);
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

test('a reaction and a Gmail draft are no answer', async () => {
	const { server, ask } = await stage({ capabilities: [...CAPABILITIES, 'X-GM-EXT-1'] });
	const { email, answer } = await ask({}, { approvers: 'any' });
	const reaction =
		'--b\n\nYes\n--b\nContent-Type: text/vnd.google.email-reaction+json\n\n{"version":1,"emoji":"👍"}\n--b--';
	server.addMail(replyTo(email, reaction, { 'Content-Type': 'multipart/alternative; boundary=b' }));
	server.addMail(replyTo(email, 'Approve'));
	server.folder().mails.at(-1)!.labels.add('\\Draft');
	server.addMail(replyTo(email, 'No'));
	expect(await answer()).toEqual({ outcome: 'declined', text: 'No' });
});

test('a button counts only from an approver who is no machine and passes the check', async () => {
	const { server, ask } = await stage();
	const { press, answer, stored } = await ask({}, { approvers: 'any', others: [BEN] });
	const failed = 'mx.example.test; dmarc=fail header.from=example.test';
	server.addMail(press('Approve', { From: BEN }));
	server.addMail(press('Approve', { 'Auto-Submitted': 'auto-generated' }));
	server.addMail(press('Approve', { 'Authentication-Results': failed }));
	server.addMail(press('Decline'));
	expect([await answer(), (await stored()).replies.length]).toEqual([
		{ outcome: 'declined', text: '' },
		1,
	]);
});

test('one person is asked again three times at most, and can then still decide', async () => {
	const { server, ask, until } = await stage();
	const { email, token, rows, stored, press } = await ask(
		{},
		{ approvers: 'any', onOtherReply: 'askAgain' },
	);
	const askedAgain = [];
	for (let n = 1; n <= 5; n++) {
		server.addMail(replyTo(email, `Yes, but ${n}`));
		await until(async () => (await stored()).replies.length === n);
		askedAgain.push(...(await stored()).toAskAgain);
		await rows.changeRequests([token], (request) => ({ ...request, toAskAgain: [] }));
	}
	server.addMail(press('Approve'));
	await until(async () => (await stored()).answer?.outcome === 'approved');
	expect(askedAgain).toEqual([ANNA, ANNA, ANNA]);
});

test('where all must approve, one yes twice is not enough, and a no or a bounce ends it', async () => {
	const { server, ask, until } = await stage();
	const askAll = () => ask({}, { approvers: 'all', to: [ANNA, BEN] });
	const [both, oneNo, bounced] = [await askAll(), await askAll(), await askAll()];
	for (const { press } of [both, both, oneNo, bounced]) server.addMail(press('Approve'));
	server.addMail(oneNo.press('Decline', { From: BEN }));
	server.addMail(bounceOf(bounced.messageId, BEN));
	await until(async () => (await bounced.stored()).answer);
	expect((await both.stored()).answer).toBeUndefined();
	server.addMail(both.press('Approve', { From: BEN }));
	const outcomes = [await both.answer(), await oneNo.answer(), await bounced.answer()];
	expect(outcomes.map((answer) => answer!.outcome)).toEqual(['approved', 'declined', 'bounced']);
});

test('a first wait reads no header from before its request', async () => {
	const { server, ask } = await stage();
	const folders: Wait['folders'] = {};
	for (const folder of ['INBOX', 'Done']) {
		for (let n = 0; n < 20; n++) server.addMail(emailOf({ Subject: 'Old' }, 'Hi'), { folder });
		folders[folder] = { uidValidity: String(server.folder(folder).uidValidity), afterUid: 20 };
	}
	const read: number[] = [];
	server.faults.fetch = (uid, part) => void (part === 'headers' && read.push(uid));
	const { email, answer } = await ask({ folders });
	server.addMail(replyTo(email, 'Fine'));
	expect([await answer(), read]).toEqual([{ outcome: 'replied', text: 'Fine' }, [21]]);
});

test('when the credential names another mailbox, a new wait looks there, and an old one fails', async () => {
	const { ask, credential, idling } = await stage();
	const old = await ask({ deadline: Date.now() + 2000 });
	await idling();
	const other = await startImapServer();
	cleanUps.push(() => other.close());
	credential.account = other.account();
	const { email, answer } = await ask();
	other.addMail(replyTo(email, 'Fine'));

	expect([await answer(), await old.answer()]).toEqual([
		{ outcome: 'replied', text: 'Fine' },
		undefined,
	]);
	expect((await old.rows.read())!.failure!.message).toContain('another mailbox');
});

test('bad rows stop no other wait', async () => {
	const { server, store, ask } = await stage();
	const [damaged, timeless] = [await ask(), await ask({ deadline: 'soon' as never })];
	const textless = await ask({}, { approvers: 'any', sent: {} as never });
	const junk = [null, 7, {}, { id: 'x', since: 1, deadline: 1, requests: [null] }];
	const rows = ['wait1/open/', 'wait2/open/', 'wait2/request/'].flatMap((prefix) =>
		junk.map((value, n) => [`${prefix}junk${n}`, value] as const),
	);
	await store.write({
		set: [...rows, [`wait2/request/${damaged.token}`, { token: damaged.token }]],
	});
	const { email, answer } = await ask();
	for (const one of [damaged.email, timeless.email, textless.email, email])
		server.addMail(replyTo(one, 'Fine'));
	expect(await answer()).toMatchObject({ text: 'Fine' });
});

test.each([
	['stalled', false, 2],
	['crashed', true, 2],
	['crashed', false, 1],
] as const)(
	'an execution %s on waking (stands alone: %s) is woken %i times in all',
	async (state, standsAlone, times) => {
		const { server, ask, states, woken, until } = await stage();
		const { id, email, answer, rows } = await ask({ standsAlone });
		server.addMail(replyTo(email, 'Fine'));
		await answer();
		await until(async () => {
			if (states.get(id) === 'running') states.set(id, state);
			return !(await rows.read());
		});
		expect(woken).toHaveLength(times);
	},
);

test('a request is forgotten 30 days after its wait', async () => {
	const { ask, keeper, store } = await stage();
	const daysAgo = (days: number) => ({ openUntil: Date.now() - days * 86_400_000 });
	const asked = [
		await ask({}, daysAgo(31)),
		await ask({}, daysAgo(29)),
		await ask({}, daysAgo(31)),
	];
	await store.write({ remove: ['wait2/open/0', 'wait2/open/1'] });
	await keeper.step();
	expect(await Promise.all(asked.map(async ({ stored }) => Boolean(await stored())))).toEqual([
		false,
		true,
		true,
	]);
});

describe.each(['the trigger', 'the wait'])('when %s sees them first', (first) => {
	test("a trigger leaves the wait's emails alone, and gets the rest", async () => {
		const { server, database, ask } = await stage();
		const { email, token, rows, press, answer } = await ask(
			{},
			{ approvers: 'any', onOtherReply: 'askAgain' },
		);
		const skips = (raw: string, workflowId = 'w') =>
			isForWait(
				database,
				workflowId,
				{
					place: { accountKey: '', folder: 'INBOX', uidValidity: '1' },
					entry: { uid: '1', size: raw.length, flags: [] },
					bytes: Buffer.from(raw),
				},
				async (ids) => new Set(ids),
			);
		const [unclear, yes, later] = ['How much?', 'Yes', 'And another thing'].map((text) =>
			replyTo(email, text),
		);
		const stranger = replyTo(email, 'Yes', { From: BEN });
		const away = replyTo(email, 'I am away', { 'Auto-Submitted': 'auto-replied' });
		const emails = [email, stranger, unclear, yes, later, press('Decline'), away];
		const expected = [true, false, true, true, false, true, true];
		const verdicts = async () => {
			const all = [];
			for (const raw of emails) all.push(await skips(raw));
			return all;
		};

		if (first === 'the trigger') expect(await verdicts()).toEqual(expected);
		for (const raw of emails) server.addMail(raw);
		await answer();
		await waitFor(async () => (await rows.email(token)) !== undefined);
		await rows.close([token], true);

		expect(await verdicts()).toEqual(expected);
		expect([await skips(yes, 'another'), await skips(email, 'another')]).toEqual([false, false]);
	});
});
