import { randomUUID } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';

import { binary } from '../../support/n8n';
import type { Protocol } from '../Lab';
import { mailroomNode, timeLastNode } from '../measure/actions';
import { drain, drainWithWorkers, ourTrigger } from '../measure/triggers';
import type { Contender, Row } from '../row';
import { generateMails, type Workload } from '../workloads/mails';
import { msgFile } from '../workloads/mimeParts';
import { Random } from '../workloads/Random';
import { oneAndMany } from './oneAndMany';

type Measure = Contender['measure'];

const PROTOCOLS: Protocol[] = ['imap', 'pop3'];
const ALL = { operation: 'getMany', returnAll: true };
const READ = { readAttachments: true };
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

/** Parse on the files that `files` makes, which hold `size` mails. */
function parsing(
	name: string,
	files: (size: number, seed: string) => Array<Buffer | string>,
): Measure {
	return (lab, size) => {
		const items = files(size, lab.seed).map((file) => ({
			json: {},
			binary: { data: binary(file, name) },
		}));
		const parameters = { operation: 'parse' };
		return timeLastNode(lab, [{ type: 'mailroom', parameters }], size, items);
	};
}

const emlFiles = (size: number, seed: string) => [...generateMails('small', size, seed)];

const mboxFile = (size: number, seed: string) => [
	emlFiles(size, seed)
		.map((mail) => `From sender@example.com Thu Jan  1 00:00:00 2026\r\n${mail}\r\n`)
		.join(''),
];

const msgFiles = (size: number, seed: string) => {
	const random = new Random(seed);
	return Array.from({ length: size }, () => msgFile(random, 1000));
};

/** Many usual mails and one large one, through each node that reads them. */
function throughEachNode(
	name: string,
	many: Workload,
	large: Workload,
	options: object,
	output = 'table',
): Contender[] {
	const getMany = (workload: Workload) => reading(workload, 'imap', 0, { ...ALL, output, options });
	const trigger = (workload: Workload) =>
		drain(workload, ourTrigger('imap', 0, { batchSize: 100, ...options }, { output }));
	const parse =
		(workload: Workload): Measure =>
		async (lab, size) => {
			const user = await lab.sharedMailbox(workload, size);
			const read = await mailroomNode(lab, user, 'imap', 0, {
				...ALL,
				options: { includeRaw: true, attachments: 'none' },
			});
			const parameters = { operation: 'parse', binaryProperty: 'raw', output, options };
			return timeLastNode(lab, [read, { type: 'mailroom', parameters }], size);
		};
	return [
		...oneAndMany(`${name}, Get Many`, getMany(many)),
		{ name: `${name}, Get Many, large`, measure: (lab) => getMany(large)(lab, 1) },
		...oneAndMany(`${name}, trigger`, trigger(many)),
		{ name: `${name}, trigger, large`, measure: (lab) => trigger(large)(lab, 1) },
		...oneAndMany(`${name}, Parse`, parse(many)),
		{ name: `${name}, Parse, large`, measure: (lab) => parse(large)(lab, 1) },
	];
}

const SHAPES = {
	table: {},
	full: { output: 'full' },
	compact: { output: 'compact' },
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
		name: 'wide-formats',
		title:
			'Each format on 1 and on # mails, and on one of 2 MB of HTML or 15 MB of files, IMAP, 0 ms',
		size: 200,
		contenders: [
			...throughEachNode('Plain', 'mix', 'html', {}),
			...throughEachNode('Markdown', 'mix', 'html', { bodyType: 'markdown' }),
			...throughEachNode('Embedded images', 'images', 'html', {
				bodyType: 'html',
				embedImages: true,
			}),
			...throughEachNode('S/MIME', 'signed', 'hugeSigned', {}),
			...throughEachNode('Attached .msg', 'outlook', 'hugeOutlook', { unpackAttachedEmails: true }),
		],
	},
	{
		name: 'wide-html',
		title:
			'Text from 1 and from # HTML-only mails of 20 to 100 KB, and from one of 2 MB, IMAP, 0 ms',
		size: 200,
		contenders: [
			...throughEachNode('Simple', 'newsletter', 'html', {}),
			...throughEachNode('Compact', 'newsletter', 'html', {}, 'compact'),
		],
	},
	{
		name: 'wide-attachments',
		title: 'Read Attachments on 1 and on # invoices of 30 lines, and on one of 20,000, IMAP, 0 ms',
		size: 200,
		contenders: [
			...throughEachNode('PDF', 'pdf', 'longPdf', READ),
			...throughEachNode('DOCX', 'docx', 'longDocx', READ),
			...throughEachNode('XLSX', 'xlsx', 'longXlsx', READ),
			...throughEachNode('CSV', 'csv', 'longCsv', READ),
			...throughEachNode('ZIP', 'zip', 'longZip', READ),
		],
	},
	{
		name: 'wide-leave-out',
		title: 'Get Many: # small mails, less the hundredth that is from one sender, 20 ms',
		size: 2000,
		contenders: overBoth((protocol) => {
			const parameters = { ...ALL, filters: { notFrom: 'sender-0@example.com' } };
			return reading('small', protocol, 20, parameters, (size) => size - Math.ceil(size / 100));
		}),
	},
	{
		name: 'wide-check',
		title: 'Get Many: # small mails with and without the Sender Check filter, IMAP, 20 ms',
		size: 2000,
		contenders: [
			{ name: 'without', measure: reading('small', 'imap', 20, ALL) },
			{
				name: 'with',
				measure: reading('small', 'imap', 20, { ...ALL, filters: { senderCheck: 'notFailed' } }),
			},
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
			...oneAndMany('Parse', parsing('mail.eml', emlFiles)),
			...oneAndMany('Parse, mbox', parsing('mails.mbox', mboxFile)),
			...oneAndMany('Parse, .msg', parsing('mail.msg', msgFiles)),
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
