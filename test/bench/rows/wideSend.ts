import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';

import type { DovecotUser } from '../../support/dovecot';
import { binary, type NodeSpec } from '../../support/n8n';
import { pressButton, replyTo } from '../../support/replyTo';
import { waitFor } from '../../support/waitFor';
import type { Lab } from '../Lab';
import { mailroomNode, timeLastNode } from '../measure/actions';
import { merge, ourSender, timeSending } from '../measure/sending';
import { atMost, type Contender, type Row } from '../row';
import { generateMails } from '../workloads/mails';
import { Random } from '../workloads/Random';
import { generateRows } from '../workloads/rows';
import { oneAndMany } from './oneAndMany';

type Measure = Contender['measure'];

const ROUND_TRIP_MS = 20;
const FILE_BYTES = 10_000;

const FROM_PARAMETERS = {
	from: 'billing@example.com',
	to: '={{ $json.to }}',
	subject: '={{ $json.subject }}',
	message: '={{ $json.message }}',
};

const WITH_IMAGE = `<p>Our offer</p><img src="data:image/png;base64,${new Random('logo').bytes(FILE_BYTES).toString('base64')}">`;

const merging = (parameters: object) => merge(ourSender(ROUND_TRIP_MS, parameters));

const withFiles: Measure = async (lab, size) => {
	const random = new Random(`files ${lab.seed}`);
	const items = generateRows(size, lab.seed).map(({ json }) => ({
		json: { ...json, attachments: 'invoice' },
		binary: { invoice: binary(random.bytes(FILE_BYTES), 'invoice.pdf', 'application/pdf') },
	}));
	return timeSending(lab, [await ourSender(ROUND_TRIP_MS)(lab)], size, items);
};

const dryRun: Measure = async (lab, size) => {
	const node = await ourSender(ROUND_TRIP_MS, { options: { dryRun: true } })(lab);
	return timeLastNode(lab, [node], size, generateRows(size, lab.seed));
};

function answering(parameters: object, { usesMailbox = false } = {}): Measure {
	return async (lab, size) => {
		const user = await lab.sharedMailbox('mix', size);
		const read = await mailroomNode(lab, user, 'imap', 0, { returnAll: true });
		const common = { from: 'inbox@example.com', message: 'Thank you.' };
		const send = await ourSender(ROUND_TRIP_MS, { ...common, ...parameters })(lab);
		if (usesMailbox) await addMailbox(lab, send, user);
		return timeSending(lab, [read, send], size);
	};
}

async function addMailbox(lab: Lab, node: NodeSpec, user: DovecotUser) {
	const { n8n } = await lab.host();
	node.credentials!.push(await lab.credential(n8n, user, 'imap', ROUND_TRIP_MS));
	return node;
}

const messageIds = (size: number) =>
	Array.from({ length: size }, (_, index) => ({ json: { id: `<${index}.small@example.com>` } }));

/** The items hold nothing but the Message-ID of an email in that folder. */
function byMessageId(folder: string, parameters: object): Measure {
	return async (lab, size) => {
		const user = await lab.newMailbox('small', 0);
		user.write(generateMails('small', size, lab.seed), { folder });
		const all = { from: 'inbox@example.com', messageId: '={{ $json.id }}', ...parameters };
		const node = await addMailbox(lab, await ourSender(ROUND_TRIP_MS, all)(lab), user);
		return timeSending(lab, [node], size, messageIds(size));
	};
}

const existingFiles: Measure = async (lab, size) => {
	const items = [...generateMails('small', size, lab.seed)].map((mail) => ({
		json: {},
		binary: { data: binary(mail, 'mail.eml', 'message/rfc822') },
	}));
	const node = await ourSender(ROUND_TRIP_MS, { operation: 'sendExisting' })(lab);
	return timeSending(lab, [node], size, items);
};

/** From the start until the execution has ended, where each request is approved as it arrives. */
const approvals =
	(answer: (request: Buffer) => string): Measure =>
	async (lab, size) => {
		const { n8n } = await lab.host();
		const user = await lab.newMailbox('small', 0);
		const parameters = { operation: 'sendAndWait', responseType: 'approval' };
		const node = await addMailbox(lab, await ourSender(ROUND_TRIP_MS, parameters)(lab), user);
		const workflow = await n8n.createWorkflow([{ ...node, name: 'Ask' }]);
		lab.sink.onMail = (raw) => user.write([answer(raw)]);
		const id = await workflow.start(generateRows(size, lab.seed));
		const begunAt = Date.now();
		const [ended] = await waitFor(
			async () => {
				const done = await workflow.executions('success');
				return done.length > 0 && done;
			},
			{ intervalMs: 100, timeoutMs: 300_000 },
		);
		lab.sink.onMail = undefined;
		const approved = (await n8n.executions.get(id)).json('Ask').filter((one) => one.approved);
		if (approved.length !== size) throw new Error(`${approved.length} were approved, not ${size}`);
		await workflow.delete();
		return { seconds: (new Date(ended.stoppedAt).getTime() - begunAt) / 1000 };
	};

function savingTo(folder: 'Sent' | 'Drafts'): Measure {
	return async (lab, size) => {
		const user = await lab.newMailbox('small', 0);
		await user.createFolder(folder);
		const node = await ourSender(ROUND_TRIP_MS, { saveTo: folder.toLowerCase() })(lab);
		await addMailbox(lab, node, user);
		const time = folder === 'Sent' ? timeSending : timeLastNode;
		const measurement = await time(lab, [node], size, generateRows(size, lab.seed));
		const saved = (await user.messages(folder)).length;
		if (saved !== size) throw new Error(`${saved} emails are in ${folder}, not ${size}`);
		return measurement;
	};
}

/** Files are read when their email goes, so memory should not follow their total size. */
const withLargeFile: Measure = async (lab, size) => {
	const attachmentDirectory = (await lab.host()).n8n.filesFolder;
	await writeFile(join(attachmentDirectory, 'large.bin'), new Random(lab.seed).bytes(2_000_000));
	const items = generateRows(size, lab.seed).map(({ json }) => ({
		json: { ...json, attachments: 'large.bin' },
	}));
	return timeSending(
		lab,
		[await ourSender(0, { options: { attachmentDirectory } })(lab)],
		size,
		items,
	);
};

export const wideSendRows: Row[] = [
	{
		name: 'wide-large-files',
		title: 'Send # mails with a file of 2 MB each, 0 ms, in a fresh n8n',
		size: 300,
		freshProcess: true,
		contenders: [{ name: 'Mailroom Send', measure: withLargeFile }],
		targets: [atMost(350, 'growthMb', 'Mailroom Send')],
	},
	{
		name: 'wide-send',
		title: `Each way of sending, on 1 and on # items, ${ROUND_TRIP_MS} ms`,
		size: 200,
		contenders: Object.entries({
			'from input': merging({}),
			'from parameters': merging(FROM_PARAMETERS),
			'with a file': withFiles,
			'in ISO-2022-JP': merging({ options: { encoding: 'ISO-2022-JP' } }),
			'with a key': merging({ options: { idempotencyKey: '={{ $json.to }}' } }),
			'with a Sent copy': savingTo('Sent'),
			'to Drafts': savingTo('Drafts'),
			'dry run': dryRun,
			Reply: answering({ operation: 'reply' }),
			Forward: answering({ operation: 'forward', to: 'team@example.com' }),
			Markdown: merging({ ...FROM_PARAMETERS, contentType: 'markdown' }),
			'with a data: image': merging({
				...FROM_PARAMETERS,
				contentType: 'html',
				message: WITH_IMAGE,
			}),
			'Reply, marking as answered': answering(
				{ operation: 'reply', options: { markAnswered: true } },
				{ usesMailbox: true },
			),
			'Reply by Message-ID': byMessageId('INBOX', { operation: 'reply', message: 'Thank you.' }),
			'Send Existing, files': existingFiles,
			'Send Existing, drafts': byMessageId('Drafts', { operation: 'sendExisting' }),
			'Send and Wait, typed': approvals((request) => replyTo(request, 'yes')),
			'Send and Wait, button': approvals((request) => pressButton(request, 'Approve')),
			'Send Report, one for each item': merging({ ...FROM_PARAMETERS, operation: 'sendReport' }),
		}).flatMap(([name, measure]) => oneAndMany(name, measure)),
	},
];
