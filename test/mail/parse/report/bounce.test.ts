import { multipart, parse, part } from '../samples';
import { DELIVERY_REPORT, DELIVERY_STATUS, PROSE_BOUNCE } from './reports';

const recipients = [
	{
		recipient: 'gone@example.org',
		action: 'failed',
		status: '5.1.1',
		diagnostic: '550-No such user 550 here',
	},
	{
		recipient: 'slow@example.org',
		action: 'delayed',
		status: '4.2.2',
		diagnostic: '452 192.0.2.1 4.2.2 full',
	},
];
const DAEMON = 'From: MAILER-DAEMON@example.org\n';

test('a delivery report gives each recipient and the original Message-ID', async () => {
	expect(await parse(DELIVERY_REPORT)).toMatchObject({
		kind: 'bounce',
		bounce: { originalMessageId: '<sent@example.com>', recipients },
	});
});

test.each([
	[
		'without empty lines',
		multipart(
			'mixed',
			`Content-Type: message/delivery-status\n${DELIVERY_STATUS.replaceAll('\n\n', '\n').replace('550 here', ' 550 here')}`,
		),
	],
	[
		'for international mail',
		multipart('mixed', part('message/global-delivery-status', DELIVERY_STATUS)),
	],
	['written into the text', `${DAEMON}\n${DELIVERY_STATUS}`],
	["inside a gateway's mail", DAEMON + multipart('mixed', part('message/rfc822', DELIVERY_REPORT))],
])('reads a report %s', async (_, mail) => {
	expect(await parse(mail)).toMatchObject({ kind: 'bounce', bounce: { recipients } });
});

test("a server's reply below another field is no part of that field", async () => {
	const report = 'Final-Recipient: rfc822; a@x.org\n550 unknown\nAction: failed; for good';
	const { bounce } = await parse(part('message/delivery-status', report));
	expect(bounce!.recipients).toMatchObject([{ recipient: 'a@x.org', action: 'failed' }]);
});

test('X-Failed-Recipients names recipients without a status', async () => {
	const { bounce } = await parse(
		'X-Failed-Recipients: A@x.org,\n b@x.org\nIn-Reply-To: <sent@x>\n\nSorry',
	);
	expect(bounce).toEqual({
		originalMessageId: '<sent@x>',
		recipients: ['a@x.org', 'b@x.org'].map((recipient) => ({
			recipient,
			action: 'failed',
			status: '',
			diagnostic: '',
		})),
	});
});

test('a bounce in prose names the failed address, and no other', async () => {
	expect((await parse(PROSE_BOUNCE)).bounce).toEqual({
		originalMessageId: '<sent@example.com>',
		recipients: [
			{
				recipient: 'gone@example.org',
				action: 'failed',
				status: '5.1.1',
				diagnostic: 'Remote host said: 550 5.1.1 unknown',
			},
		],
	});
});

test.each([
	['message', 'Auto-Submitted: no\n\n'],
	['message', 'From: ann@example.com\nSubject: Undeliverable: parcel\n\n'],
	['message', 'From: postmaster@example.com\nSubject: Welcome\n\n'],
	['message', 'From: noreply@shop.example\nSubject: Delivery status of your order\n\n'],
	['message', 'From: ann@example.com\nSubject: Out of office next week?\n\n'],
	['message', multipart('mixed', part('message/rfc822', DELIVERY_REPORT))],
	['message', multipart('mixed', part('text/calendar; name=holidays.ics', 'BEGIN:VCALENDAR'))],
	[
		'bounce',
		'From: postmaster@example.com\nSubject: Undeliverable: Hi\nAuto-Submitted: auto-replied\n\n',
	],
	['complaint', multipart('report; report-type="feedback-report"', part('text/plain', 'Abuse'))],
	[
		'readReceipt',
		multipart('report', part('message/disposition-notification', 'Disposition: displayed')),
	],
	['autoReply', 'Auto-Submitted: Auto-Replied (vacation)\nPrecedence: bulk\n\n'],
	['notification', 'Auto-Submitted: auto-generated\n\n'],
	['autoReply', 'Auto-Submitted: auto-generated\nIn-Reply-To: <a@example.com>\n\n'],
	['autoReply', 'Return-Path: <>\nSubject: Automatische Antwort: Undeliverable\n\n'],
	['autoReply', 'X-Autoreply: yes\n\n'],
	['list', 'List-Id: <a.example.org>\nAuto-Submitted: auto-generated\n\n'],
	['list', 'Precedence: Bulk\n\n'],
	[
		'calendar',
		multipart('alternative', part('text/plain', 'Come'), part('text/calendar; method=REQUEST', '')),
	],
])('the kind is %s, case %#', async (kind, mail) => {
	const message = await parse(mail);
	expect([message.kind, message.bounce !== null]).toEqual([kind, kind === 'bounce']);
});
