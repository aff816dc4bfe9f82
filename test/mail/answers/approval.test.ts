import { readDecision, withButtons } from '../../../nodes/mail/answers/approval';
import { emailOf, parsed, replyTo } from '../../support/replyTo';

const request = emailOf(
	{ From: 'shop@example.test', To: 'anna@example.test', Subject: 'Refund?' },
	'Yes\nApprove',
);

test.each([
	...[
		'yes',
		'Yes.',
		'YES!',
		'Approve',
		'Approved, thanks',
		'Yes, please',
		'Ja',
		'はい。',
		'Yes\n\nSent from my iPhone',
		'Yes\n\nKind regards,\nAnna',
		'Approve\n\n-- \nAnna Berg\nIf you are not the addressee, delete this email.',
		'Yes\n\nThanks,\nAnna\nHead of Sales\nMax-Planck-Str. 5\n+49 30 1234567',
		'Yes\n\n-- \nanna berg\nWe make the best coffee.\nhttps://example.test/our%20shop',
		'Yes\n\n-- \nSent from my Android device with K-9 Mail. Please excuse my brevity.',
		'Oui\n\n-- \nAnna Berg\nSAS au capital de 10 000 €',
		'Yes\n\n-- \nAnna\n\nThis message is confidential, and meant\nonly for the person named.',
	].map((text) => [text, 'approved']),
	...['no', 'No.', 'No, thanks', 'Decline', 'Nein', 'Decline\n\nIt costs too much.'].map((text) => [
		text,
		'declined',
	]),
	...[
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
		'Yes\n--\n50%',
		'Yes\n\n-- \nbut ask Ben',
		'Yes\n\n-- \nLet Ben have a look first.\nAnna',
		'Yes\n\n-- \nAnna Berg\n(if Ben agrees)',
		'Yes\n\n-- \nAnna\nThis email is confidential.\n\nNot before Monday',
		'Ja\n\n-- \nAnna\nAber erst im Mai',
		'Yes\n\nSent from my iPhone, max 500',
		'Approve\nif Ben agrees',
		'Yes?',
		'yes no',
		'Not approved',
		'No problem',
		'No, go ahead',
		'OK',
		'> Yes',
		'I would say yes',
	].map((text) => [text, 'replied']),
])('%j is %s', (text, outcome) => {
	const reply = replyTo(request, text, { From: 'Anna Berg <anna@example.test>' });
	expect(readDecision(parsed(reply).detail!)).toBe(outcome);
});

test('the buttons stand inside the body, and text stays text', () => {
	const html = (contentType: string, content: string) =>
		withButtons({ contentType, content }, 'a&b@example.test', 'Re: "A&B" <b>').content;
	expect(html('text/html', '<body>Hi</body></html>')).toMatch(/Decline.*<\/body><\/html>$/s);
	expect(html('text/plain', '<b>$&')).toContain('<p>&#60;b&#62;$&#38;</p>');
	expect(html('text/plain', '')).toContain(
		'href="mailto:a%26b@example.test?subject=Re%3A%20%22A%26B%22%20%3Cb%3E&amp;body=Approve"',
	);
});
