import { shorten } from '../../../nodes/mail/parse/compactText';
import { multipart, parse, part } from './samples';

const compact = async (mail: string) => (await parse(mail, { compactLength: 0 })).compactText;
const both = (text: string, html: string) =>
	multipart('alternative', part('text/plain', text), part('text/html', html));
const TRACKER = `https://click.example.com/${'x'.repeat(200)}`;

test.each(['Thanks,\nBo Lee\nIBAN DE89 3704 0044 0532 0130 00', '-- \nNew address: Main St 1'])(
	'what stands below the name stays: %j',
	async (end) => {
		expect(await compact(`From: Bo Lee <bo@example.com>\n\nHi\n\n${end}`)).toBe(`Hi\n\n${end}`);
	},
);

test('a stub gives way to the words of the HTML', async () => {
	const html = '<h1>Prices rise</h1><p>From March the plan costs 12 EUR.</p>';
	expect(await compact(both(`View this email in your browser: ${TRACKER}`, html))).toBe(
		'Prices rise\n\nFrom March the plan costs 12 EUR.',
	);
});

test('a short plain part that says the same stays', async () => {
	expect(await compact(both('*Yes*, do.', '<b>Yes</b>, do.<img alt=logo>'))).toBe('*Yes*, do.');
});

test('filler in a plain part is left out', async () => {
	const mail = Buffer.from(part('text/plain', `Sale${' \u034f\u200c\u00a0'.repeat(50)}\nNow`));
	expect((await parse(mail, { compactLength: 0 })).compactText).toBe('Sale \nNow');
});

test('links that crowd out the words give way, and others stay', () => {
	const newsletter = `[${TRACKER}] [${TRACKER}]\n\nShop [${TRACKER}] ( ${TRACKER} )\n\n${TRACKER}\n\nSale: https://a.test/b`;
	expect(shorten(newsletter, 200)).toBe('Shop [link]\n\nSale: https://a.test/b');
	expect(shorten(newsletter, 0)).toBe(newsletter);
	expect(shorten(newsletter, 2000)).toBe(newsletter);
	expect(shorten(`See ${TRACKER} ${'word '.repeat(1000)}`, 2000)).toContain(TRACKER);
});

test('a cut leaves no half of a number', () => {
	expect(shorten('Pay 1,200.50 now', 9)).toBe('Pay … [cut: 12 more characters]');
	expect(shorten('Pay 1,200.50 now', 12)).toBe('Pay 1,200.50… [cut: 4 more characters]');
});
