import { launchChromium } from '../../e2e/editor/browser';
import type { NodeSpec } from '../../support/n8n';
import { sampleMail } from '../../support/sampleMail';
import type { Lab } from '../Lab';
import { mailroomNode } from '../measure/actions';
import { atMost, type Contender, type Row, timesAsFast } from '../row';
import { Random } from '../workloads/Random';

const printed = new Map<number, Promise<Buffer[]>>();

/** Emails with a one-page invoice each, as Chromium prints it. */
async function printInvoices(count: number, seed: string) {
	const random = new Random(`invoices ${seed}`);
	const position = () =>
		`<tr><td>${random.pick(['Copy paper', 'Büromöbel', 'Toner, black'])}<td>${random.between(1, 99)}<td>${random.between(1, 1e5) / 100}`;
	const browser = await launchChromium();
	try {
		const page = await browser.newPage();
		const mails = [];
		for (let number = 0; number < count; number++) {
			const table = Array.from({ length: 20 }, position).join('');
			await page.setContent(`<h1>Invoice ${number}</h1><table width="100%">${table}</table>`);
			const file = { name: 'invoice.pdf', type: 'application/pdf', content: await page.pdf() };
			mails.push(sampleMail(`Invoice ${number}`, { files: [file] }));
		}
		return mails;
	} finally {
		await browser.close();
	}
}

function reading(options: object, ...later: NodeSpec[]): Contender['measure'] {
	return async (lab: Lab, size) => {
		if (!printed.has(size)) printed.set(size, printInvoices(size, lab.seed));
		const user = lab.dovecot.user();
		user.write(await printed.get(size)!);
		const parameters = { operation: 'getMany', returnAll: true, options };
		const host = await lab.host();
		const workflow = await host.n8n.createWorkflow([
			await mailroomNode(lab, user, 'imap', 0, parameters),
			...later,
		]);
		const { executions, usage } = await host.observe(workflow, size, () => workflow.start());
		return { seconds: executions[0].allNodesMs / 1000, ...usage };
	};
}

const EXTRACT = {
	type: 'extractFromFile',
	parameters: { operation: 'pdf', binaryPropertyName: 'attachment_0' },
};

export const attachmentTextRows: Row[] = [
	{
		name: 'attachment-text',
		title: 'Get # emails and the text of their PDF invoices, 0 ms',
		size: 200,
		contenders: [
			{ name: 'Read Attachments', measure: reading({ readAttachments: true }) },
			{ name: 'text only', measure: reading({ readAttachments: true, attachments: 'none' }) },
			{ name: 'option off', measure: reading({}) },
			{ name: 'Extract From File', peer: true, measure: reading({}, EXTRACT) },
		],
		targets: [
			timesAsFast(3, 'Read Attachments', 'Extract From File'),
			atMost(100, 'blockMs', 'Read Attachments'),
		],
	},
];
