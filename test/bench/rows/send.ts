import { builtInSender, merge, ourSender } from '../measure/sending';
import { type Row, timesAsFast, within } from '../row';

/** n8n pins at most 12 MB of items. */
const FEW_LINES = 5;

function send(roundTripMs: number, factor: number): Row {
	return {
		name: `send-${roundTripMs}ms`,
		title: `Send # mails with default options, ${roundTripMs} ms`,
		size: 500,
		contenders: [
			{ name: 'Mailroom Send', measure: merge(ourSender(roundTripMs)) },
			{ name: 'built-in', peer: true, share: 0.2, measure: merge(builtInSender(roundTripMs)) },
		],
		targets: [timesAsFast(factor, 'Mailroom Send', 'built-in')],
	};
}

export const sendRows: Row[] = [
	send(0, 20),
	send(20, 15),
	{
		name: 'keys',
		title: 'Send # mails without and with idempotency keys, 0 ms',
		size: 20_000,
		contenders: [
			{ name: 'without keys', measure: merge(ourSender(0), FEW_LINES) },
			{
				name: 'with keys',
				measure: merge(ourSender(0, { options: { idempotencyKey: '={{ $json.to }}' } }), FEW_LINES),
			},
		],
		targets: [within(6, 'with keys', 'without keys')],
	},
	{
		name: 'tenfold-rows',
		title: 'Send # mails and ten times as many, 0 ms',
		size: 500,
		contenders: [
			{ name: 'Mailroom Send', measure: merge(ourSender(0)) },
			{ name: 'Mailroom Send x10', times: 10, measure: merge(ourSender(0)) },
		],
		targets: [within(11, 'Mailroom Send x10', 'Mailroom Send')],
	},
];
