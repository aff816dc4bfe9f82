import { builtInSender, merge, ourSender } from '../measure/sending';
import { type Row, timesAsFast, within } from '../row';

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
