import type { INodePropertyOptions, INodeType } from 'n8n-workflow';

import { Mailroom } from '../../nodes/Mailroom/Mailroom.node';
import { MailroomSend } from '../../nodes/MailroomSend/MailroomSend.node';
import { fakeHost } from '../support/fakeHost';
import { binary } from '../support/n8n/Workflow';
import { disagreements, readSchema } from '../support/outputSchema';
import { sampleMail } from '../support/sampleMail';
import { path, received, serve } from './Mailroom/actions/setup';
import { useSendNode } from './MailroomSend/sendHost';

jest.mock(
	'../../nodes/shared/n8n/n8nStore',
	() => jest.requireActual('../support/MemoryStore').n8nStoreModule,
);

const MAIL = sampleMail('Invoice');

/** What an operation needs beyond its defaults. */
const PARAMETERS: Record<string, object> = {
	'email/copy': { copyTo: path('Archive') },
	'email/move': { moveTo: path('Archive') },
	'email/setFlags': { addFlags: ['seen'] },
	'email/wait': { includeExisting: true },
	'folder/create': { path: 'New' },
	'folder/delete': { folder: path('Archive') },
	'folder/rename': { folder: path('Archive'), newPath: 'Old' },
};

/** From the node's form, so that a new operation fails here until it has a schema. */
function operationsOf({ description }: INodeType) {
	return (
		description.properties
			.filter(({ name }) => name === 'operation')
			.flatMap(({ options, displayOptions }) =>
				(options as INodePropertyOptions[]).map(({ value }) => ({
					resource: displayOptions?.show?.resource?.[0] as string,
					operation: value as string,
				})),
			)
			// These need a ledger or a waiting execution, so their own tests check their schemas.
			.filter(({ resource, operation }) => resource !== 'trigger' && operation !== 'sendAndWait')
	);
}

async function mailbox() {
	const server = await serve(0, { folders: { Archive: {}, Trash: {} } });
	server.addMail(MAIL);
	return server;
}

test.each(operationsOf(new Mailroom()))(
	'Mailroom: $resource $operation',
	async ({ resource, operation }) => {
		const [item] = await fakeHost(new Mailroom(), {
			credential: (await mailbox()).credential,
			parameters: {
				resource,
				operation,
				uid: '1',
				folder: path('INBOX'),
				...PARAMETERS[`${resource}/${operation}`],
			},
			items: [{ json: {}, binary: { data: binary(MAIL, 'invoice.eml') } }],
		}).run();
		expect(disagreements(readSchema('Mailroom', resource, operation), item.json)).toEqual([]);
	},
);

describe('Mailroom Send', () => {
	const start = useSendNode();

	test.each(operationsOf(new MailroomSend()))('$operation', async ({ operation }) => {
		const { server, run } = await start();
		// One recipient of two is refused, so that both lists have an entry.
		server.script.onRecipient = (address) =>
			address.startsWith('gone') ? '550 5.1.1 No such user' : undefined;
		const to = 'team@example.com, gone@example.com';
		const [original] = await received(await mailbox());
		const data = binary(sampleMail('Offer', { headers: { To: to } }), 'offer.eml');
		const input =
			operation === 'sendExisting' ? { json: {}, binary: { data } } : { ...original, replyTo: to };
		const [item] = await run([input], {
			operation,
			source: 'parameters',
			to,
			message: 'Hello',
			options: { skipUnsendable: true },
		});
		expect(disagreements(readSchema('MailroomSend', 'email', operation), item)).toEqual([]);
	});
});
