import { simpleParser } from 'mailparser';
import type { INodeExecutionData } from 'n8n-workflow';

import { MailroomSend } from '../../../nodes/MailroomSend/MailroomSend.node';
import { useSmtpServers } from '../../mail/send/setup';
import { fakeHost, type FakeHostOptions } from '../../support/fakeHost';
import type { SmtpServerOptions } from '../../support/smtpServer';

export const file = (content: string, fileName: string, mimeType = 'application/pdf') => ({
	data: Buffer.from(content).toString('base64'),
	fileName,
	mimeType,
});

interface RunOptions extends FakeHostOptions {
	mode?: string;
	instance?: string;
}

/** The node on a stand-in for n8n, with an SMTP server for each test. */
export function useSendNode() {
	const start = useSmtpServers();
	return async (serverOptions?: SmtpServerOptions) => {
		const server = await start(serverOptions);
		const prepare = (items: object[], parameters: object = {}, options: RunOptions = {}) => {
			const fake = fakeHost(new MailroomSend(), {
				credential: server.credential,
				parameters: { from: 'shop@example.test', ...parameters },
				items: items.map((item) =>
					'json' in item ? item : { json: item },
				) as INodeExecutionData[],
				...options,
			});
			Object.assign(fake.host, {
				getMode: () => options.mode ?? 'manual',
				getInstanceId: () => options.instance ?? 'instance',
				getWorkflowDataProxy: () => ({ $runIndex: 0 }),
			});
			return fake;
		};
		const run = async (...given: Parameters<typeof prepare>): Promise<any[]> =>
			(await prepare(...given).run()).map(({ json }) => json);
		const lastMail = () => simpleParser(server.mails.at(-1)!.raw, { keepCidLinks: true });
		return { server, prepare, run, lastMail };
	};
}
