import { withButtons } from '../../../nodes/mail/answers/buttons';
import { effectOf } from '../../../nodes/mail/answers/replies';
import type { Request } from '../../../nodes/mail/answers/waits';
import { resolveCharset } from '../../../nodes/mail/charset/encodingOption';
import { composeMail } from '../../../nodes/mail/compose/composeMail';
import { asRequest, withSentText } from '../../../nodes/MailroomSend/actions/sendAndWait/requests';
import { parsed, pressButton, replyTo } from '../../support/replyTo';
import { BANNERS, emailWith, FOOTERS, PROGRAMS, replyWith } from './mailPrograms';

const TOKEN = '0123456789abcdef0123';
const rules = { approvers: 'any', onOtherReply: 'askAgain' } as const;
const draft = asRequest(
	{
		addresses: {
			from: [{ name: 'Help Desk', address: 'desk@example.test' }],
			to: [{ name: '', address: 'anna@corp.test' }],
		},
		subject: 'Please approve the refund',
		body: {
			contentType: 'text/plain',
			content: 'May we refund 5000 EUR?\nSee https://example.test/7\nYes',
		},
		files: [],
		headers: [],
	},
	{ ...rules, token: TOKEN },
);
const addresses = { from: [], to: [], cc: [], bcc: [], replyTo: [], ...draft.addresses };
const mail = { ...draft, addresses, charset: resolveCharset('UTF-8') };
const request: Request = withSentText(
	{
		...{
			...rules,
			replies: [],
			bounced: [],
			toAskAgain: [],
			token: TOKEN,
			messageIds: ['<r@example.test>'],
			workflows: [],
		},
		...{ from: 'desk@example.test', to: ['anna@corp.test'], others: [] },
		...{ since: 0, openUntil: 0, isReusable: false },
	},
	mail,
);
let sent: Buffer;
beforeAll(async () => void (sent = Buffer.concat(await composeMail(mail, '<r@example.test>'))));

function after(raw: string, changes: Partial<Request> = {}) {
	const place = { accountKey: '', folder: 'INBOX', uidValidity: '1' };
	const received = {
		place,
		entry: { uid: '1', size: raw.length, flags: [] },
		bytes: Buffer.from(raw),
	};
	const before = { ...request, ...changes };
	return effectOf(before, received, parsed(raw))!(before);
}
const outcomeOf = (raw: string, changes?: Partial<Request>) =>
	after(raw, changes).answer?.outcome ?? 'asked again';

const PLAIN_YES = [
	'yes',
	'Yes.',
	'YES!',
	'Approve',
	'Approved, thanks',
	'Yes, please',
	'Ja',
	'はい。',
	'Yes\n\nSent from my iPhone',
	'Yes\n\nGet Outlook for iOS<https://aka.ms/o0ukef>',
	'Yes\n\nKind regards,\nAnna',
	'Hi Ben,\n\nyes. Thanks, Anna',
	'Hallo Herr Kurz,\n\nja, danke.\n\nMit freundlichen Grüßen\nAnna Berg',
	'Yes\n\nThanks,\nAnna\nMax-Planck-Str. 5\n10115 Berlin\n+49 30 1234567',
	'Yes\n\nAnna Berg\n1 High Street, London EC1A 1BB',
	'Oui, merci\n\nCordialement,\nAnna',
	'Yes\n\n-- \nAnna Berg\nTel: +49 30 1234567 | anna@corp.test\nhttps://example.test/our%20shop',
	'Yes\n\n-- \nSent from my Android device with K-9 Mail. Please excuse my brevity.',
];
const PLAIN_NO = [
	'no',
	'No.',
	'No, thanks',
	'Decline',
	'Nein',
	'Decline\n\nIt costs too much.',
	'Hello,\nno\nYes to the other',
];
const OTHER = [
	'',
	'Yesterday I said no',
	'yes, but',
	'Yes, but only half',
	'Yes\n\nbut only half',
	'Yes\n\nbut only half,\nAnna',
	'Yes\n\nAnna\n\nPS: only half',
	'Yes\nThanks,\nAnna\nMax 500 EUR',
	'Yes\n\nAnna\nanna@example.test\n€500',
	'Yes\n\nRegards\nAnna\nOnly half',
	'Yes\n\nRegards\nAnna\nHold until Friday',
	'Yes\n\nOn Friday',
	'Yes\n\nFriday, 9:00',
	'Yes\n01.02.2027',
	'Yes\n10000 Euro',
	'Yes\n\nAnna\n1 High Street\nHold',
	'Yes\n1 000 000 000',
	'Yes\n--\n50%',
	'Yes\n--- only half ---',
	'Yes\n\n-- \nbut ask Ben',
	'Yes\n\n-- \nAnna\nSorry, wrong button',
	'Yes\n\n-- \nLet Ben have a look first.\nAnna',
	'Yes\n\n-- \nAnna Berg\n(if Ben agrees)',
	'Yes\n\n-- \nAnna\nThis email is confidential.\n\nNot before Monday',
	'Ja\n\n-- \nAnna\nAber erst im Mai',
	'Yes\n\nSent from my iPhone, max 500',
	'Yes\n\nOnly if Help Desk agrees:',
	'Yes\n\nOn Mon, 2 Mar 2026 at 08:00, Ben <ben@corp.test> wrote:\n> only up to 500',
	'Ben wrote:\n> Yes',
	'Approve\nif Ben agrees',
	'Please approve',
	'Yes?',
	'Si...',
	'Yes\n\nhttps://shop.example.test/cheaper-printer',
	'Yes 👎',
	'Y\u0336e\u0336s\u0336',
	'~Yes~',
	'yes no',
	'Not approved',
	'No problem',
	'No, go ahead',
	'OK',
	'> Yes',
	'I would say yes',
];

describe.each(Object.entries(PROGRAMS))('in %s', (_name, program) => {
	const wrong = (texts: string[], outcome: string) =>
		texts.filter((text) => outcomeOf(replyWith(program, sent, text)) !== outcome);

	test('each button decides, below any banner and above any footer', () => {
		for (const [label, outcome] of [
			['Approve', 'approved'],
			['Decline', 'declined'],
		]) {
			const { subject, detail } = parsed(pressButton(sent, label));
			for (const [prefix, banner] of BANNERS) {
				const outcomes = FOOTERS.map((footer) => {
					const text = banner + detail!.text + footer;
					return outcomeOf(
						emailWith({ ...program.newHeaders, Subject: prefix + subject }, { text }),
					);
				});
				expect(outcomes).toEqual(FOOTERS.map(() => outcome));
			}
		}
	});

	test('a plain yes approves', () => expect(wrong(PLAIN_YES, 'approved')).toEqual([]));
	test('a plain no declines', () => expect(wrong(PLAIN_NO, 'declined')).toEqual([]));
	test('other words do not decide', () => expect(wrong(OTHER, 'asked again')).toEqual([]));

	test('nor does a yes with words in, above or below the quote', () => {
		const edits = [
			(body: string) => `${body}\nHold until Friday`,
			(body: string) => body.replace('5000', '500'),
			(body: string) => body.replace('EUR?', 'EUR? [AB: half]'),
			(body: string) => body.replace('May we', 'Friday\nMay we'),
			(body: string) => body.replace(/Help Desk/, 'only half, Help Desk'),
		];
		const outcomes = edits.map((edit) => outcomeOf(replyWith(program, sent, 'Yes', edit)));
		expect(outcomes).toEqual(edits.map(() => 'asked again'));
	});

	test("a reply to a button's email is typed", () => {
		const reply = replyWith(program, pressButton(sent, 'Approve'), 'Sorry, wrong button');
		expect(outcomeOf(reply)).toBe('asked again');
	});
});

test.each(['Fwd: ', 'WG: ', '転送: ', 'Re: [EXTERNAL] ', '[EXTERNAL] Doorst: ', 'Do not '])(
	"the button's subject behind %j is no button, even outside the thread",
	(prefix) => {
		const { subject, detail } = parsed(pressButton(sent, 'Approve'));
		expect(outcomeOf(emailWith({ Subject: prefix + subject }, detail!))).toBe('asked again');
	},
);

test("nor is it in a thread, or with the other button's word", () => {
	const { subject } = parsed(pressButton(sent, 'Approve'));
	const emails = [
		{ Subject: subject, 'In-Reply-To': '<a@b>' },
		{ Subject: subject.replace('Approve', 'Decline') },
	];
	for (const headers of emails)
		expect(outcomeOf(emailWith(headers as never, { text: '' }))).toBe('asked again');
});

test('a yes that is struck through, or comes with a file or a changed subject, does not decide', () => {
	const Subject = `Re: ${mail.subject}`;
	const file =
		'--b\n\nYes\n--b\nContent-Disposition: attachment; filename=terms.txt\n\nHalf\n--b--';
	const picture =
		'--b\nContent-Type: text/html\n\nYes<img src="cid:a">\n--b\nContent-Type: image/png\nContent-ID: <a>\n\nPNG\n--b--';
	const emails = [
		emailWith({ Subject }, { text: 'Yes', html: '<strike>Yes</strike>' }),
		emailWith(
			{ Subject },
			{ text: 'Yes', html: '<span style="text-decoration: line-through">Yes</span>' },
		),
		emailWith({ Subject }, { text: 'Yes', html: 'Yes, half' }),
		emailWith({ Subject: `Half only - ${Subject}` }, { text: 'Yes' }),
		emailWith({ Subject: `Hold: ${Subject}` }, { text: 'Yes' }),
		emailWith({ Subject: `NO: ${Subject}` }, { text: 'Yes' }),
		replyTo(sent, file, { 'Content-Type': 'multipart/mixed; boundary=b' }),
		replyTo(sent, picture, { 'Content-Type': 'multipart/related; boundary=b' }),
	];
	expect(emails.map((email) => outcomeOf(email))).toEqual(emails.map(() => 'asked again'));
	expect(outcomeOf(emailWith({ Subject: `[EXTERNAL] ${Subject}` }, { text: 'Yes' }))).toBe(
		'approved',
	);
});

test('the Approve button of 0.3.0 decides as a plain yes does, and is otherwise asked again', () => {
	const press = (below: string) =>
		outcomeOf(emailWith({ Subject: `Re: ${mail.subject}` }, { text: `Approve\n\n${below}` }), {
			sent: undefined,
		});
	const plain = ['', 'Sent from my iPhone', 'Kind regards,\nAnna Berg\n+49 30 1234567'];
	expect(plain.map(press)).toEqual(plain.map(() => 'approved'));
	const others = [
		'if Ben agrees',
		'but only half,\nAnna',
		'-- \nAnna\nMax 500 EUR',
		'-- \nAnna\nHold until Friday',
		'-- \nLet Ben have a look first.\nAnna',
		'Kind regards,\nAnna Berg\nHead of Sales',
	];
	expect(others.map(press)).toEqual(others.map(() => 'asked again'));
});

test('above the quote of a request that 0.3.0 sent, a typed yes or no decides', () => {
	const quote = '> May we?\n> You can also reply with just yes or no.';
	const texts = [`Yes\n\n${quote}`, `No\n\n${quote}`, `Yes\n\n${quote}\n\nBut only half`];
	const outcomes = texts.map((text) =>
		outcomeOf(emailWith({ Subject: `Re: ${mail.subject}` }, { text }), { sent: undefined }),
	);
	expect(outcomes).toEqual(['approved', 'declined', 'asked again']);
});

test('a yes to somebody else, with a copy to the sender, does not decide', () => {
	const [desk, bob] = ['desk@example.test', 'bob@corp.test'];
	expect(outcomeOf(replyTo(sent, 'Hi Bob,\n\nYes', { To: bob, Cc: desk }))).toBe('asked again');
	expect(outcomeOf(replyTo(sent, 'Yes', { To: desk, Cc: bob }))).toBe('approved');
});

test.each(['+', '%20'])("a button's subject decides with %s for its spaces", (space) => {
	const Subject = parsed(pressButton(sent, 'Approve')).subject.replaceAll(' ', space);
	expect(outcomeOf(emailWith({ Subject }, { text: '' }))).toBe('approved');
});

test('where all must approve, one who writes again after a yes must approve again', () => {
	let state: Request = { ...request, approvers: 'all', to: ['anna@corp.test', 'cfo@corp.test'] };
	state = after(replyTo(sent, 'Yes'), state);
	state = after(replyTo(sent, 'Stop, I withdraw my approval.'), state);
	state = after(replyTo(sent, 'Yes', { From: 'cfo@corp.test' }), state);
	expect([state.answer, state.toAskAgain]).toEqual([undefined, ['anna@corp.test']]);
	expect(outcomeOf(pressButton(sent, 'Approve'), state)).toBe('approved');
});

test("what a person adds to a button's email is the answer", () => {
	const email =
		pressButton(sent, 'Decline').replace('as it stands', 'as it\r\nstands') + 'Too dear';
	expect(after(email).answer).toEqual({ outcome: 'declined', text: 'Too dear' });
});

test('the text part gives subjects that decide, and no encoded link', () => {
	const { text } = parsed(sent).detail!;
	const subjects = text.split('\n').filter((line) => line.includes(TOKEN));
	expect(subjects.map((Subject) => outcomeOf(emailWith({ Subject }, { text: '' })))).toEqual([
		'approved',
		'declined',
	]);
	expect(text).not.toContain('%');
});

test('under Human Review, only what begins with a plain yes is asked again', () => {
	const outcomes = ['Yes\n\nAnna\nHead of Sales', 'Yes, but shorter', 'Make it shorter'].map(
		(text) => outcomeOf(replyTo(sent, text), { onOtherReply: 'askAgainIfYes' }),
	);
	expect(outcomes).toEqual(['asked again', 'replied', 'replied']);
});

test.each(['a@', '0 ', 'yes ', '> \n', '<', 'Hi,\n'])(
	'a reply of 400 KB of %j is read quickly',
	(piece) => {
		const email = replyTo(sent, `Yes\n${piece.repeat(400_000 / piece.length)}?`);
		const before = process.cpuUsage();
		expect(outcomeOf(email)).toBe('asked again');
		expect(process.cpuUsage(before).user).toBeLessThan(3e6);
	},
);

test('the buttons stand inside the body, and text stays text', () => {
	const html = (contentType: string, content: string) =>
		withButtons({ contentType, content }, 'a&b@example.test', '"A&B" <b>', TOKEN).content;
	expect(html('text/html', '<body>Hi</body></html>')).toMatch(/Decline.*<\/body><\/html>$/s);
	expect(html('text/plain', '<b>$&')).toContain('<p>&#60;b&#62;$&#38;</p>');
	expect(html('text/plain', '')).toContain(
		`href="mailto:a%26b@example.test?subject=Approve%20%5Bref%3A${TOKEN}%3Ayes%5D%20%22A%26B%22%20%3Cb%3E&amp;body=Sending`,
	);
});
