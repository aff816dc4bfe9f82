import { sampleMail } from '../../support/sampleMail';
import { n8n, nodesFor, subjects, userWith } from './setup';

const from = (subject: string, From: string, headers = {}) =>
	sampleMail(subject, { headers: { From, ...headers } });

test('a mistyped field, an empty cell and an empty filter delete nothing', async () => {
	const user = userWith([from('anna', 'Anna@acme.test'), from('joanna', 'joanna@acme.test')]);
	const node = await nodesFor('imap', user.credential('imap'));
	const rows = [
		{ json: { name: 'Bo' } },
		{ json: { 'e mail': 'anna@acme.test', email: 'anna@acme.test' } },
	];
	const run = (filters: object, rest = {}, afterReceive = 'delete') =>
		n8n.run([{ type: 'noOp', name: 'Rows' }, node({ filters, afterReceive }, rest)], rows);

	for (const [code, message] of [
		['$json.emial', `'From' uses the field "emial", which no item has. The nearest is "email"`],
		["$('Rows').item.json['e mial'].trim()", 'The nearest is "e mail"'],
		["$json.email ? '@' + $json.emial : 'bo'", 'The nearest is "email"'],
		['email', "{{ email }} in 'From' gives nothing"],
		['$json.email', "'From' is empty, because"],
		['$json.emial?.trim()', "'From' is empty, because"],
		["$json.emial ?? ''", "The filter 'From' is empty, because"],
	]) {
		expect((await run({ from: `={{ ${code} }}` })).error.message).toContain(message);
	}
	expect((await run({ before: '' })).error.message).toBe("The filter 'Received Before' is empty");
	expect(await user.subjects()).toHaveLength(2);

	const optional = {
		from: "={{ $json.emial ?? '' }}",
		since: '={{ $now.minus({ years: 9 }).startOf("day") }}',
	};
	expect(subjects(await run(optional, {}, 'leave'))).toEqual(['anna', 'joanna']);
	const split = await run({ from: '={{ $json.email }}' }, { onError: 'continueErrorOutput' });
	expect([subjects(split), split.json('mailroom', 1).length]).toEqual([['anna'], 1]);
	expect(await user.subjects()).toEqual(['joanna']);
});

test('in a loop, a cell that only another row has is empty, and a typo is still refused', async () => {
	const user = userWith([sampleMail('Ann'), sampleMail('Bo 2')]);
	const node = await nodesFor('imap', user.credential('imap'));
	const run = async (code: string) => {
		const workflow = await n8n.createWorkflow([
			{
				type: 'code',
				typeVersion: 2,
				parameters: { jsCode: "return [{ name: 'Ann' }, { name: 'Bo', number: 2 }]" },
			},
			{ type: 'splitInBatches', typeVersion: 3, name: 'Loop' },
			node(
				{ filters: { subject: `={{ $json.name }} {{ ${code} }}` } },
				{ name: 'Find', after: [['Loop', 1]] },
			),
		]);
		await workflow.edit(({ connections }) => {
			connections.Find = { main: [[{ node: 'Loop', type: 'main', index: 0 }]] };
		});
		return await workflow.run();
	};
	for (const code of ['$json.number', "$('Loop').item.json.number"]) {
		expect((await run(code)).json('Loop')).toMatchObject([{ subject: 'Ann' }, { subject: 'Bo 2' }]);
	}
	expect((await run('$json.nubmer')).error.message).toContain('The nearest is "number"');
});

test('domain, Unread, body, sender check and notification, each from an item', async () => {
	const checked = (result: string) => ({
		'Authentication-Results': `mx.example.net; dmarc=${result} header.from=acme.test`,
	});
	const user = userWith([
		from('real', 'anna@acme.test', checked('pass')),
		from('forged', 'anna@acme.test', checked('fail')),
		from('lookalike', '"anna@acme.test" <anna@acme.test.evil.test>'),
		sampleMail('form', { headers: { 'Auto-Submitted': 'auto-generated' }, text: 'order 1042' }),
	]);
	user.write([sampleMail('read')], { flags: ['\\Seen'] });
	const node = await nodesFor(
		'imap',
		user.credential('imap', { trustedChecker: 'mx.example.net' }),
	);
	for (const [name, value, found] of [
		['from', '@ACME.test', ['real', 'forged']],
		['senderCheck', 'passed', ['real']],
		['withoutFlags', 'Unread', ['read']],
		['body', 'Order 1042', ['form']],
		['kind', ['notification'], ['form']],
	] as const) {
		const filters = { [name]: '={{ $json.value }}' };
		expect(subjects(await n8n.run([node({ filters })], [{ json: { value } }]))).toEqual(found);
	}
});

test('200 items with a filter each get their own email', async () => {
	const orders = Array.from({ length: 200 }, (_, i) => `order-${i}-x`);
	const user = userWith(orders.toReversed().map((subject) => sampleMail(subject)));
	const node = await nodesFor('imap', user.credential('imap'));
	const parameters = { filters: { subject: '={{ $json.order }}' }, afterReceive: 'delete' };
	const run = await n8n.run(
		[node(parameters)],
		orders.map((order) => ({ json: { order } })),
	);
	expect(run.items()).toMatchObject(
		orders.map((subject, item) => ({ json: { subject }, pairedItem: { item } })),
	);
	expect(await user.subjects()).toEqual([]);
});

test("n8n's own expressions give text, or an error that names the field", async () => {
	const user = userWith([from('Due 2026-03-04', 'anna@acme.test'), from('Offer', 'bo@acme.test')]);
	const node = await nodesFor('imap', user.credential('imap'));
	const rows = [{ json: { name: 'Bo', day: '2026-03-04', person: { name: 'Bo' }, lines: [{}] } }];
	const run = (filters: object) =>
		n8n.run([{ type: 'noOp', name: 'Rows' }, node({ filters })], rows);

	for (const [subject, words] of [
		['{{ $json.person }}', 'a list or an object'],
		["For {{ $('Rows').item.json.lines }}", 'a list or an object'],
		['Sum {{ $json.name * 2 }}', '"NaN"'],
		['{{ DateTime.fromISO($json.name) }}', '"Invalid DateTime"'],
		['Due {{ DateTime.fromISO($json.name) }}', '"Invalid DateTime"'],
		["Due {{ DateTime.fromISO($('Rows').item.json.name).toFormat('D') }}", '"Invalid DateTime"'],
		['{{ $json.name + }}', 'invalid syntax'],
		["To {{ $('Gone').item.json.name }}", "'Gone'"],
	]) {
		const { error } = await run({ subject: `=${subject}` });
		expect(error?.message).toMatch(/'Subject'/);
		expect(error.message).toContain(words);
		expect(error.description).toMatch(/INVALID_(INPUT|SETTING)/);
	}
	const subject =
		"={{ $json.discount > 0 ? 'Offer' : 'Due' }} {{ $json.day.toDateTime().toISODate() }}";
	const since = '={{ $now.minus({ years: 9 }) }}';
	expect(subjects(await run({ subject, since }))).toEqual(['Due 2026-03-04']);
	expect(subjects(await run({ notFrom: '={{ $json.name }}' }))).toEqual(['Due 2026-03-04']);
	expect(subjects(await run({ notSubject: 'due' }))).toEqual(['Offer']);
});
