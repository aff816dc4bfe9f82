import { base64Part, multipart, parse, part } from '../samples';

const REPLY = 'From: Ann <ann@example.com>\nSubject: RE: Order\nIn-Reply-To: <1@example.com>\n';
const HISTORY = '\n________________________________\nFrom: Desk\nSubject: Order\n\nApprove?';
const GMAIL = multipart(
	'alternative',
	part('text/plain', 'Ann reacted via Gmail'),
	base64Part('text/vnd.google.email-reaction+json', '{"emoji":"👍","version":1}'),
	part('text/html', '<p>Ann reacted via Gmail</p>'),
);
const plain = (text: string) => base64Part('text/plain; charset=utf-8', text);

test.each([
	['Gmail', GMAIL],
	['Outlook', plain(`[like]\tAnn Lee reacted to your message:${HISTORY}`)],
	['Outlook, without history', plain('[like] Ann Lee reacted to your message:\n')],
	['Outlook in French', plain(`[heart]  Ann Lee a réagi à votre message :${HISTORY}`)],
	[
		'Outlook, as HTML alone',
		part(
			'text/html',
			'<table><tr><td><img alt="like"></td><td><b>Ann</b> reacted to your message:</td></tr></table><hr><b>From:</b> Desk',
		),
	],
	['a program that follows RFC 9078', part('text/plain', '+1', 'Content-Disposition: reaction')],
	['Outlook, above a marked quote', '\n[like] Ann reacted to your message:\n\n> Please pay'],
])('a reaction from %s', async (_, body) => {
	expect((await parse(REPLY + body)).kind).toBe('reaction');
});

test.each([
	['quotes one', plain(`Approve\n\n> [like] Ann reacted to your message:${HISTORY}`)],
	['begins like one', plain(`[like] these two:\nthe red and the blue${HISTORY}`)],
	['has one attached', multipart('mixed', plain('See'), part('message/rfc822', REPLY + GMAIL))],
])('a reply that %s is a message', async (_, body) => {
	expect((await parse(REPLY + body)).kind).toBe('message');
});

test('a written reply with a reaction beside it is a message', async () => {
	const emoji = part('text/plain', '+1', 'Content-Disposition: reaction');
	const body = multipart('mixed', emoji, part('text/plain', 'Paid today.'));
	expect((await parse(REPLY + body)).kind).toBe('message');
});
