import { Mailroom } from '../../../../nodes/Mailroom/Mailroom.node';
import { fakeHost, type FakeHostOptions } from '../../../support/fakeHost';
import { type ImapServer, startImapServer } from '../../../support/imapServer';
import { largeMail, sampleMail } from '../../../support/sampleMail';
import { count, failsWith, mailroom, serverWith, subjects } from './setup';

describe('From', () => {
	const senders = {
		anna: 'Anna <Anna@Acme.test>',
		joanna: 'joanna@acme.test',
		evil: 'anna@acme.test.evil.test',
		named: '"anna@acme.test" <x@evil.test>',
		sub: 'bo@mail.acme.test',
		doe: '"Doe, Jo" <jo@other.test>',
		team: '"Team @ HQ" <team@hq.test>',
		idn: 'info@xn--bcher-kva.test',
	};
	const find = async (from: unknown) => {
		const mails = Object.entries(senders).map(([subject, From]) =>
			sampleMail(subject, { headers: { From } }),
		);
		const node = mailroom(await serverWith(mails), { filters: { from } });
		return subjects(await node.run()).join(' ');
	};

	test.each([
		[' ANNA@acme.TEST ', 'anna'],
		['Anna Smith <anna@acme.test>', 'anna'],
		['mailto:anna@acme.test', 'anna'],
		['@ACME.test', 'anna joanna'],
		['*@acme.test', 'anna joanna'],
		['@bücher.test', 'idn'],
		['anna@', 'anna joanna evil named'],
		['acme.test', 'anna joanna evil named sub'],
		['Team @ HQ', 'team'],
		['"Team @ HQ"', 'team'],
		['<@>', ''],
		[String.raw`"27\", a, <@acme.test>" <jo@other.test>`, 'doe'],
		['"joanna", "doe"', 'joanna doe'],
		['joanna; doe', 'joanna doe'],
		['bo@mail.acme.test, joanna', 'joanna sub'],
		['"Doe, Jo"', 'doe'],
		['"Doe, Jo" <jo@other.test>, anna@acme.test,', 'anna doe'],
		['joanna, bo@mail.acme.test', 'joanna sub'],
		['anna@acme.test other.test', 'anna doe'],
		['mail.acme.test, other.test', 'sub doe'],
		['joanna; "Doe, Jo"\n\nbo@', 'joanna sub doe'],
		["={{ ['joanna', '', 'jo@other.test'] }}", 'joanna doe'],
	])('%j finds %s', async (from, found) => expect(await find(from)).toBe(found));

	test.each([
		'joanna, doe',
		'Doe, Jo',
		'Doe, Jo <jo@other.test>',
		'Doe, Jo<jo@other.test>',
		'Doe, Jo jo@other.test',
		'Doe, Jo, anna@acme.test',
		'Acme.test, Inc.',
		'Support, Acme.test',
	])('%j is refused, as it may be one name or two', async (from) => {
		await expect(find(from)).rejects.toThrow("in 'From' may be one name or two");
	});
});

describe('a filter that would match every email', () => {
	async function attempt(filters: object, afterReceive: string, options: FakeHostOptions = {}) {
		const server = await serverWith([sampleMail('One'), sampleMail('Two')]);
		const result = await mailroom(server, { filters, afterReceive }, options)
			.run()
			.catch((error) => error);
		return { result, connections: server.connections, deleted: count(server, 'DELE') };
	}
	const refused = (text: string) => ({
		result: { message: expect.stringContaining(text) },
		connections: 0,
	});
	const filtersOf = (code: string) => [
		{ from: `={{ ${code} }}` },
		{ from: `=@{{ ${code} }}`, subject: 'o' },
		{ subject: `={{ ${code} }} ` },
		{ before: `={{ ${code} }}` },
		{ status: `={{ ${code} }}` },
		{ maxSizeKb: `={{ ${code} }}` },
		{ headers: { header: [{ name: 'Subject', value: `={{ ${code} }}` }] } },
	];

	test.each(filtersOf('$json.emial'))('%j: a mistyped field is refused', async (filters) => {
		const items = [{ json: { email: 'a@example.com' } }];
		expect(await attempt(filters, 'leave', { items })).toMatchObject(
			refused('"emial", which no item has. The nearest is "email"'),
		);
	});

	test.each(filtersOf('$json.cell'))('%j: an empty cell is refused', async (filters) => {
		const items = [{ json: { cell: '' } }];
		expect(await attempt(filters, 'leave', { items })).toMatchObject({
			result: { message: expect.stringMatching(/\$json.cell }}( in 'From')? gives nothing/) },
			connections: 0,
		});
	});

	test.each(filtersOf("$json.cell ?? ''"))('%j is optional where emails stay', async (filters) => {
		expect((await attempt(filters, 'leave')).result).toHaveLength(2);
		expect(await attempt(filters, 'delete')).toMatchObject(refused('gives nothing'));
	});

	test.each([
		{ from: '' },
		{ to: ' , ' },
		{ subject: ' ' },
		{ before: '' },
		{ since: null },
		{ kind: [] },
		{ withoutFlags: ',' },
		{ headers: {} },
		{ headers: { header: [{ name: '', value: '' }] } },
	])('%j was added and left empty', async (filters) => {
		expect(await attempt(filters, 'leave')).toMatchObject(refused('is empty'));
	});

	test('an object is refused', async () => {
		const items = [{ json: { from: { address: 'a@example.com' } } }];
		expect(await attempt({ from: '={{ $json.from }}' }, 'leave', { items })).toMatchObject(
			refused('an object'),
		);
	});

	test('with Continue On Fail, only the item with the empty cell fails', async () => {
		const items = [{ json: {} }, { json: { wanted: 'Two' } }];
		const options = { items, continueOnFail: true };
		expect(await attempt({ subject: '={{ $json.wanted }}' }, 'delete', options)).toMatchObject({
			result: [
				{ json: { subject: 'Two' } },
				{ json: { error: expect.any(String) }, pairedItem: { item: 0 } },
			],
			deleted: 1,
		});
	});
});

test.each([
	['Limit', { limit: '={{ $json.cell }}' }],
	['Order', { order: '={{ $json.cell }}' }],
	['After Receiving', { afterReceive: '={{ $json.cell }}' }],
	['Headers Only', { options: { headersOnly: '={{ $json.cell }}' } }],
	['Attachment Names', { options: { attachmentNames: '={{ $json.cell }}' } }],
	['Time Limit (Seconds)', { operation: 'wait', timeLimit: '={{ $json.cell }}' }],
])('an empty cell does not turn %s into its default', async (label, parameters) => {
	const node = mailroom(await serverWith([]), parameters, { items: [{ json: { cell: null } }] });
	await expect(node.run()).rejects.toThrow(`'${label}' is empty`);
});

test.each([
	['Folder', { folder: { __rl: true, mode: 'path', value: '=Projects/{{ $json.cell }}' } }],
	['Directory', { options: { attachments: 'directory', directory: '=/mail/{{ $json.cell }}' } }],
	['From', { afterReceive: 'delete', filters: { from: '={{ $json.cell }}@{{ $json.domain }}' } }],
])('an empty cell does not shorten %s', async (label, parameters) => {
	const items = [{ json: { cell: '', domain: 'example.com' } }];
	const node = mailroom(await serverWith([]), parameters, { items });
	await expect(node.run()).rejects.toThrow(`{{ $json.cell }} in '${label}' gives nothing`);
});

test('Body Text is found after decoding, in text or HTML, and an email too large to search stays', async () => {
	const text = Buffer.from('Ihre Bestellung für\r\nKöln').toString('base64');
	const headers = {
		'Content-Type': 'text/plain; charset=utf-8',
		'Content-Transfer-Encoding': 'base64',
	};
	const alternative = [
		'--b',
		'',
		'View online',
		'--b',
		'Content-Type: text/html',
		'',
		'f&uuml;r <b>K&ouml;ln</b>',
		'--b--',
	];
	const server = await serverWith([
		sampleMail('other'),
		largeMail('large'),
		sampleMail('text', { text, headers }),
		sampleMail('html', {
			text: alternative.join('\r\n'),
			headers: { 'Content-Type': 'multipart/alternative; boundary=b' },
		}),
	]);
	const filters = { body: 'FÜR köln' };
	const listed = await mailroom(server, {
		filters,
		limit: 1,
		options: { headersOnly: true },
	}).run();
	expect(listed).toMatchObject([{ json: { subject: 'text', message: '', unreadable: '' } }]);

	const options = { maxMessageKb: 1, onUnreadable: 'delete' };
	const node = mailroom(server, { filters, options, afterReceive: 'delete' });
	expect(subjects(await node.run())).toEqual(['text', 'html']);
	expect(node.hints).toEqual([expect.stringContaining('UID uid-2')]);
	expect(server.uids()).toEqual(['uid-1', 'uid-2']);
});

test('Sender Check goes by the trusted server, and is refused without one', async () => {
	const checked = (subject: string, report: string) =>
		sampleMail(subject, { headers: { 'Authentication-Results': report } });
	const server = await serverWith([
		checked('real', 'mx.example.net; dmarc=pass header.from=example.com'),
		checked('forged', 'mx.example.net; dmarc=fail header.from=example.com'),
		checked('claimed', 'evil.test; dmarc=pass header.from=example.com'),
	]);
	const credential = { ...server.credential(), trustedChecker: 'mx.example.net' };
	const find = (senderCheck: string, options = {}) =>
		mailroom(server, { filters: { senderCheck } }, options).run();
	expect(subjects(await find('passed', { credential }))).toEqual(['real']);
	expect(subjects(await find('notFailed', { credential }))).toEqual(['real', 'claimed']);
	await expect(find('notFailed')).rejects.toMatchObject(failsWith('INVALID_SETTING'));
});

describe.each(['searches', 'ignores search keys'])('on an IMAP server that %s', (manner) => {
	let server: ImapServer;

	beforeEach(async () => {
		server = await startImapServer({ security: 'none' });
		server.addMail(sampleMail('unread'));
		server.addMail(sampleMail('read', { text: 'order 1042' }), { flags: ['\\Seen'] });
		server.addMail(sampleMail('paid'), { flags: ['\\Flagged', '$Paid'] });
		server.faults.command = ({ name }, client) => {
			if (name !== 'UID SEARCH' || manner === 'searches') return undefined;
			client.send(
				`* SEARCH ${server
					.folder()
					.mails.map(({ uid }) => uid)
					.join(' ')}`,
			);
			return 'OK';
		};
	});
	afterEach(() => server.close());

	test.each([
		[{ withoutFlags: 'Unread' }, ['read']],
		[{ withFlags: 'READ' }, ['read']],
		[{ withFlags: 'unread', withoutFlags: '$paid' }, ['unread']],
		[{ withoutFlags: 'Read', withFlags: 'flagged; $PAID' }, ['paid']],
		[{ body: 'ORDER 10' }, ['read']],
	])('%j deletes only %j', async (filters, found) => {
		const parameters = { filters, afterReceive: 'delete' };
		const { run } = fakeHost(new Mailroom(), { credential: server.credential, parameters });
		expect(subjects(await run())).toEqual(found);
		expect(server.folder().mails).toHaveLength(2);
	});
});

test.each([
	[{ notFrom: '@acme.test' }, ['Offer']],
	[{ notFrom: 'anna@acme.test; bo' }, ['Invoice 2']],
	[{ notSubject: 'INVOICE' }, ['Offer']],
	[{ from: '@acme.test', notFrom: 'joanna', notSubject: 'offer' }, ['Invoice 1']],
])('%j leaves %j', async (filters, left) => {
	const server = await serverWith([
		sampleMail('Invoice 1', { headers: { From: 'anna@acme.test' } }),
		sampleMail('Invoice 2', { headers: { From: 'joanna@acme.test' } }),
		sampleMail('Offer', { headers: { From: 'bo@mail.acme.test' } }),
	]);
	expect(subjects(await mailroom(server, { filters }).run())).toEqual(left);
});

test.each([
	[{ notFrom: ' ; ' }, "'Not From' is empty"],
	[{ notSubject: '={{ $json.emial?.trim() }}' }, "'Not Subject' is empty"],
	[{ from: '={{ $json.emial?.trim() }}' }, "'From' is empty"],
	[{ since: '2026-03-05', before: '2026-03-04 9:30' }, 'no email can match'],
	[{ since: '2026-03-04', before: '2026-03-04' }, 'no email can match'],
	[{ withoutFlags: 'Flaged' }, 'The nearest is "Flagged"'],
	[{ withoutFlags: 'Not flagged' }, 'not a flag or keyword'],
])('%j is refused before the node connects', async (filters, words) => {
	const server = await serverWith([sampleMail('One')]);
	await expect(mailroom(server, { filters }).run()).rejects.toThrow(words);
	expect(server.connections).toBe(0);
});
