import { mbsync, mpop, ourDownload, parsing, plainPop3 } from '../measure/standalone';
import { type Row, timesAsFast, within } from '../row';

const OURS_PLAIN = 'Mailroom, no TLS';
const NODE_POP3 = 'node-pop3, no TLS';
const MAILPARSER = "n8n's mailparser";

function pop3(roundTripMs: number): Row {
	return {
		name: `transport-pop3-${roundTripMs}ms`,
		title: `# mails of the mix into files over POP3, outside n8n, ${roundTripMs} ms`,
		size: 2000,
		contenders: [
			{ name: 'Mailroom', measure: ourDownload('pop3', roundTripMs) },
			{ name: OURS_PLAIN, measure: plainPop3('download', roundTripMs) },
			{ name: 'mpop', peer: true, measure: mpop(roundTripMs) },
			{ name: NODE_POP3, peer: true, share: 0.2, measure: plainPop3('nodePop3', roundTripMs) },
		],
		targets: [
			within(1, 'Mailroom', 'mpop'),
			...(roundTripMs > 0 ? [timesAsFast(20, OURS_PLAIN, NODE_POP3)] : []),
		],
	};
}

function imap(roundTripMs: number): Row {
	return {
		name: `transport-imap-${roundTripMs}ms`,
		title: `# mails of the mix into files over IMAP, outside n8n, ${roundTripMs} ms`,
		size: 2000,
		contenders: [
			{ name: 'Mailroom', measure: ourDownload('imap', roundTripMs) },
			{ name: 'mbsync', peer: true, measure: mbsync(roundTripMs) },
		],
		targets: [within(1.25, 'Mailroom', 'mbsync')],
	};
}

export const standaloneRows: Row[] = [
	pop3(0),
	pop3(20),
	imap(0),
	imap(20),
	{
		name: 'parse',
		title: 'Parse # mails of the mix on one thread, outside n8n',
		size: 2000,
		contenders: [
			{ name: 'table item', measure: parsing('parse', { detailed: false }) },
			{ name: 'full item', measure: parsing('parse', { detailed: true }) },
			{ name: MAILPARSER, peer: true, measure: parsing('mailparser') },
		],
		targets: ['table item', 'full item'].map((name) => timesAsFast(3, name, MAILPARSER)),
	},
];
