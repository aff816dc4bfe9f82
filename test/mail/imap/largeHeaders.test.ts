import { fetchHeads } from '../../../nodes/mail/mailbox/download';
import { screenEntries } from '../../../nodes/mail/mailbox/select';
import { ParserWorker } from '../../../nodes/mail/parse/ParserWorker';
import { mail, open, serve } from './setup';

const CHARSET = { encoding: 'auto', preferMessageEncoding: true };

test('only a large header block goes to the parser thread, and reads the same there', async () => {
	const server = await serve(1);
	server.addMail(mail('=?UTF-8?Q?gro=C3=9F?=', 'Cc: a@example.com\r\n'.repeat(4000)));
	const mailbox = await open(server);
	const entries = await mailbox.describe(['1', '2']);
	const parse = jest.spyOn(ParserWorker.prototype, 'parse');

	const heads = await fetchHeads(mailbox, entries);
	const { matching } = await screenEntries(mailbox, entries, { subject: 'groß' }, CHARSET);

	expect(heads.map(({ head }) => [head.subject, head.addresses.cc.length])).toEqual([
		['1', 0],
		['groß', 4000],
	]);
	expect(matching).toEqual([entries[1]]);
	expect(parse).toHaveBeenCalledTimes(2);
}, 60_000);
