import { simpleParser } from 'mailparser';
import type { IBinaryData, INodeExecutionData } from 'n8n-workflow';

import { Mailroom } from '../../../nodes/Mailroom/Mailroom.node';
import { MailroomSend } from '../../../nodes/MailroomSend/MailroomSend.node';
import { useSmtpServers } from '../../mail/send/setup';
import { fakeHost, type FakeHostOptions } from '../../support/fakeHost';
import { memoryDatabase } from '../../support/MemoryStore';
import type { SmtpServerOptions } from '../../support/smtpServer';

/** How executions ended, by ID. The first run of a test is execution 1. */
export const mockStatuses = new Map<string, string>();

jest.mock(
	'../../../nodes/shared/n8n/n8nStore',
	() => jest.requireActual('../../support/MemoryStore').n8nStoreModule,
);
jest.mock('../../../nodes/shared/n8n/executionRecords', () => ({
	...jest.requireActual('../../../nodes/shared/n8n/executionRecords'),
	findExecutions: async (ids: string[]) =>
		ids.filter((id) => mockStatuses.has(id)).map((id) => ({ id, status: mockStatuses.get(id) })),
}));

export const file = (content: string, fileName: string, mimeType = 'application/pdf') => ({
	data: Buffer.from(content).toString('base64'),
	fileName,
	mimeType,
});

export const statuses = (results: Array<{ status: string }>) => results.map(({ status }) => status);

/** The item that Parse gives, where a Mailroom Send with the operation `before` follows it. */
export async function received(raw: string | Buffer, output = 'table', options = {}, before = '') {
	const items = [{ json: {}, binary: { data: file(String(raw), 'mail.eml') } }];
	const parameters = { operation: 'parse', output, options };
	const next = { name: 'Send', type: 'package.mailroomSend', parameters: { operation: before } };
	const members = { getChildNodes: () => [next] };
	return (await fakeHost(new Mailroom(), { items, parameters, members }).run())[0];
}

interface RunOptions extends FakeHostOptions {
	mode?: string;
	instance?: string;
}

/** The node on a stand-in for n8n, with an SMTP server and an empty database for each test. */
export function useSendNode() {
	const start = useSmtpServers();
	beforeEach(() => {
		memoryDatabase.clear();
		mockStatuses.clear();
	});
	return async (serverOptions?: SmtpServerOptions) => {
		const server = await start(serverOptions);
		let executions = 0;
		const prepare = (items: object[], parameters: object = {}, options: RunOptions = {}) => {
			const executionId = String(++executions);
			return fakeHost(new MailroomSend(), {
				credential: server.credential,
				parameters: { from: 'shop@example.test', ...parameters },
				items: items.map((item) =>
					'json' in item ? item : { json: item },
				) as INodeExecutionData[],
				...options,
				helpers: {
					getBinaryDataBuffer: async (_: number, { data }: IBinaryData) =>
						Buffer.from(data, 'base64'),
					...options.helpers,
				},
				members: {
					getMode: () => options.mode ?? 'manual',
					getExecutionId: () => executionId,
					getInstanceId: () => options.instance ?? 'instance',
					getWorkflowDataProxy: () => ({ $runIndex: 0 }),
					...options.members,
				},
			});
		};
		const run = async (...given: Parameters<typeof prepare>): Promise<any[]> =>
			(await prepare(...given).run()).map(({ json }) => json);
		const lastMail = () => simpleParser(server.mails.at(-1)!.raw, { keepCidLinks: true });
		return { server, prepare, run, lastMail };
	};
}
