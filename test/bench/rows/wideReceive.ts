import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';

import { binary } from '../../support/n8n';
import type { Protocol } from '../Lab';
import { mailroomNode, timeLastNode } from '../measure/actions';
import { drainWithWorkers, ourTrigger } from '../measure/triggers';
import type { Contender, Row } from '../row';
import { generateMails, type Workload } from '../workloads/mails';
import { oneAndMany } from './oneAndMany';

type Measure = Contender['measure'];

const PROTOCOLS: Protocol[] = ['imap', 'pop3'];
const ALL = { operation: 'getMany', returnAll: true };
const SLOW_STEP = { type: 'wait', typeVersion: 1.1, parameters: { amount: 0.5 } };

function reading(
	workload: Workload,
	protocol: Protocol,
	roundTripMs: number,
	parameters: object,
	outputs = (size: number) => size,
): Measure {
	return async (lab, size) => {
		const user = await lab.sharedMailbox(workload, size);
		const node = await mailroomNode(lab, user, protocol, roundTripMs, parameters);
		return timeLastNode(lab, [node], outputs(size));
	};
}

function overBoth(measure: (protocol: Protocol) => Measure): Contender[] {
	return PROTOCOLS.map((protocol) => ({
		name: protocol.toUpperCase(),
		measure: measure(protocol),
	}));
}

const savingToDirectory: Measure = async (lab, size) => {
	const directory = join((await lab.host()).n8n.filesFolder, randomUUID());
	const options = { attachments: 'directory', directory };
	const measurement = await reading('mix', 'imap', 0, { ...ALL, options })(lab, size);
	await rm(directory, { recursive: true, force: true });
	return measurement;
};

function waiting(protocol: Protocol): Measure {
	const parameters = { operation: 'wait', includeExisting: true };
	return (lab, messageCount) =>
		reading('small', protocol, 20, { ...parameters, messageCount })(lab, messageCount);
}

const parsingFiles: Measure = (lab, size) => {
	const items = [...generateMails('small', size, lab.seed)].map((mail) => ({
		json: {},
		binary: { data: binary(mail, 'mail.eml', 'message/rfc822') },
	}));
	return timeLastNode(lab, [{ type: 'mailroom', parameters: { operation: 'parse' } }], size, items);
};

const SHAPES = {
	table: {},
	full: { output: 'full' },
	'HTML body': { options: { bodyType: 'html' } },
	'with the original': { options: { includeRaw: true } },
	'without attachments': { options: { attachments: 'none' } },
};

export const wideReceiveRows: Row[] = [
	{
		name: 'wide-newest',
		title: 'Get Many: the newest 10 of # mails, 20 ms',
		size: 50_000,
		contenders: overBoth((protocol) =>
			reading('small', protocol, 20, { order: 'newest', limit: 10 }, (size) => Math.min(size, 10)),
		),
	},
	{
		name: 'wide-filter',
		title: 'Get Many: the hundredth of # mails of the mix that is from one sender, 20 ms',
		size: 2000,
		contenders: overBoth((protocol) => {
			const parameters = { ...ALL, filters: { from: 'sender-0@example.com' } };
			return reading('mix', protocol, 20, parameters, (size) => Math.ceil(size / 100));
		}),
	},
	{
		name: 'wide-shapes',
		title: 'Get Many: # mails of the mix in each output shape, IMAP, 0 ms',
		size: 500,
		contenders: [
			...Object.entries(SHAPES).map(([name, shape]) => ({
				name,
				measure: reading('mix', 'imap', 0, { ...ALL, ...shape }),
			})),
			{ name: 'files to a directory', measure: savingToDirectory },
		],
	},
	{
		name: 'wide-charsets',
		title: 'Get Many: # mails in legacy charsets, IMAP, 0 ms',
		size: 2000,
		contenders: [
			{ name: 'as declared', measure: reading('legacy', 'imap', 0, ALL) },
			{
				name: 'Japanese auto-detect',
				measure: reading('legacy', 'imap', 0, {
					...ALL,
					options: { encoding: 'JISAutoDetect', preferMessageEncoding: false },
				}),
			},
		],
	},
	{
		name: 'wide-receive',
		title: 'Get Many, Wait and Parse on 1 and on # small mails, 20 ms',
		size: 1000,
		contenders: [
			...PROTOCOLS.flatMap((protocol) => [
				...oneAndMany(`Get Many, ${protocol.toUpperCase()}`, reading('small', protocol, 20, ALL)),
				...oneAndMany(`Wait, ${protocol.toUpperCase()}`, waiting(protocol)),
			]),
			...oneAndMany('Parse', parsingFiles),
		],
	},
	{
		name: 'wide-queue',
		title: 'Queue mode: # mails of the mix through a workflow that waits 0.5 s, 20 at a time',
		size: 200,
		contenders: [1, 2].map((workers) => ({
			name: workers === 1 ? 'one worker' : 'two workers',
			measure: drainWithWorkers(workers, ourTrigger('imap', 0, { concurrency: 20 }), SLOW_STEP),
		})),
	},
];
