import {
	builtInTrigger,
	drain,
	drainOwn,
	emptyExecutions,
	latency,
	ourTrigger,
	readyItems,
	serversNotice,
} from '../measure/triggers';
import type { Protocol } from '../Lab';
import { atMost, type Contender, type Row, timesAsFast, within } from '../row';
import type { Workload } from '../workloads/mails';

const OURS = ['IMAP', 'POP3'];
const SIMPLE = 'built-in, simple';
const RESOLVED = 'built-in, resolved';
const NOTICE = "the server's notice";
const BATCHES = { batchSize: 100 };

function ours(workload: Workload, roundTripMs: number, options?: object): Contender[] {
	return [
		{ name: 'IMAP', measure: drain(workload, ourTrigger('imap', roundTripMs, options)) },
		{ name: 'POP3', measure: drain(workload, ourTrigger('pop3', roundTripMs, options)) },
	];
}

function builtIn(workload: Workload, format: 'simple' | 'resolved', roundTripMs: number) {
	const measure = drain(workload, builtInTrigger(format, roundTripMs));
	return { name: `built-in, ${format}`, peer: true, measure };
}

function oneMailEach(roundTripMs: number): Row {
	return {
		name: `default-${roundTripMs}ms`,
		title: `# mails of the mix with default options (one an execution), ${roundTripMs} ms`,
		size: 300,
		contenders: [
			...ours('mix', roundTripMs),
			{ name: 'empty executions', peer: true, measure: emptyExecutions },
			{ name: 'ready items', peer: true, measure: readyItems('mix', 1) },
			builtIn('mix', 'resolved', roundTripMs),
		],
		targets: OURS.map((name) => within(1.1, name, 'empty executions')),
	};
}

function afterSuccess(roundTripMs: number): Row {
	const moveTo = { __rl: true, mode: 'path', value: 'Done' };
	const contender = (name: string, protocol: Protocol, action: string): Contender => {
		const trigger = ourTrigger(protocol, roundTripMs, {}, { afterSuccess: action, moveTo });
		return { name, measure: drainOwn('mix', trigger) };
	};
	return {
		name: `after-success-${roundTripMs}ms`,
		title: `# mails of the mix with each After Success, one an execution, ${roundTripMs} ms`,
		size: 150,
		contenders: [
			contender('Leave', 'imap', 'leave'),
			contender('Mark as Read', 'imap', 'markRead'),
			contender('Move', 'imap', 'move'),
			contender('POP3, Leave', 'pop3', 'leave'),
			contender('POP3, Delete', 'pop3', 'delete'),
		],
		targets: [
			within(1.1, 'Mark as Read', 'Leave'),
			within(1.1, 'Move', 'Leave'),
			within(1.1, 'POP3, Delete', 'POP3, Leave'),
		],
	};
}

function strain(workload: Workload, title: string, size: number, growthMb?: number): Row {
	return {
		name: `strain-${workload}`,
		title: `Memory and event loop of a fresh n8n: ${title}`,
		size,
		freshProcess: true,
		contenders: [...ours(workload, 0, BATCHES), builtIn(workload, 'resolved', 0)],
		targets: OURS.flatMap((name) => [
			atMost(50, 'blockMs', name),
			...(growthMb ? [atMost(growthMb, 'growthMb', name)] : []),
		]),
	};
}

export const receiveRows: Row[] = [
	{
		name: 'mix-0ms',
		title: '# mails of the mix into stored executions, 100 each, 0 ms',
		size: 2000,
		contenders: [
			...ours('mix', 0, BATCHES),
			builtIn('mix', 'simple', 0),
			builtIn('mix', 'resolved', 0),
		],
		targets: OURS.map((name) => timesAsFast(4, name, SIMPLE, RESOLVED)),
	},
	{
		name: 'mix-20ms',
		title: '# mails of the mix into stored executions, 100 each, 20 ms',
		size: 2000,
		contenders: [
			...ours('mix', 20, BATCHES),
			{ ...builtIn('mix', 'simple', 20), share: 0.2 },
			builtIn('mix', 'resolved', 20),
		],
		targets: OURS.flatMap((name) => [
			timesAsFast(20, name, SIMPLE),
			timesAsFast(3, name, RESOLVED),
		]),
	},
	{
		name: 'mix-read-0ms',
		title: '# mails of the mix, 100 an execution, marked as read on both sides, 0 ms',
		size: 2000,
		contenders: [
			{
				name: 'IMAP',
				measure: drainOwn('mix', ourTrigger('imap', 0, BATCHES, { afterSuccess: 'markRead' })),
			},
			{ name: SIMPLE, peer: true, measure: drainOwn('mix', builtInTrigger('simple', 0, 'read')) },
			{
				name: RESOLVED,
				peer: true,
				measure: drainOwn('mix', builtInTrigger('resolved', 0, 'read')),
			},
		],
		targets: [timesAsFast(4, 'IMAP', SIMPLE, RESOLVED)],
	},
	{
		name: 'ready-mix',
		title: 'n8n alone: ready items of # mails of the mix into stored executions, 100 each',
		size: 2000,
		contenders: [
			{ name: 'ready items', peer: true, measure: readyItems('mix', BATCHES.batchSize) },
		],
		targets: [],
	},
	oneMailEach(0),
	oneMailEach(20),
	afterSuccess(0),
	afterSuccess(20),
	{
		name: 'latency',
		title: "From delivery to the workflow's start, p95 of # mails 1 s apart",
		size: 20,
		contenders: [
			{ name: 'IMAP', measure: latency(ourTrigger('imap', 0)) },
			{ name: 'POP3, interval 0', measure: latency(ourTrigger('pop3', 0, { pollInterval: 0 })) },
			{ name: SIMPLE, peer: true, measure: latency(builtInTrigger('simple', 0)) },
			{ name: NOTICE, peer: true, measure: serversNotice },
		],
		targets: [
			{
				text: `IMAP: at most 0.1 seconds after ${NOTICE}`,
				value: (all) => all.IMAP.seconds - all[NOTICE].seconds,
				isMet: (value) => value <= 0.1,
			},
		],
	},
	strain('mix', '# mails of the mix', 2000, 250),
	strain('huge', '# mail of 25 MB', 1, 150),
	// No target: this text is in the item, so n8n's storing of the execution sets both figures.
	{ ...strain('text', '# mail of 25 MB that is all body text', 1), targets: [] },
	strain('html', '# mail of 2 MB of HTML', 1),
	{
		name: 'tenfold-mailbox',
		title: '# small mails and ten times as many, 100 an execution, in a fresh n8n',
		size: 2000,
		freshProcess: true,
		contenders: ours('small', 0, BATCHES).flatMap((contender) => [
			contender,
			{ ...contender, name: `${contender.name} x10`, times: 10 },
		]),
		targets: OURS.flatMap((name) => [
			within(11, `${name} x10`, name),
			// "No more memory", with a tenth for the garbage collector's timing.
			within(1.1, `${name} x10`, name, 'peakMb'),
		]),
	},
];
