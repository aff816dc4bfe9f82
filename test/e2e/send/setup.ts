import { type N8n, type N8nOptions, type NodeSpec, sharedN8n, startN8n } from '../../support/n8n';
import { type SmtpServer, type SmtpServerOptions, startSmtpServer } from '../../support/smtpServer';

export const FROM = 'shop@example.test';

export const rows = (...names: string[]) =>
	names.map((name) => ({ json: { to: `${name}@example.test`, subject: name, message: 'Hello' } }));

export const addresses = (...names: string[]) => names.map((name) => `${name}@example.test`).sort();

/** An n8n, and SMTP servers that last for one test. With `options`, even empty ones, the n8n is not shared. */
export function useN8n(options?: N8nOptions) {
	const servers: SmtpServer[] = [];
	const lab = {
		n8n: undefined as unknown as N8n,
		async smtp(serverOptions?: SmtpServerOptions) {
			const server = await startSmtpServer({ security: 'starttls', ...serverOptions });
			servers.push(server);
			const credential = await lab.n8n.createCredential('mailroomSmtpApi', server.credential);
			const send = (parameters: object = {}, settings: Partial<NodeSpec> = {}): NodeSpec => ({
				type: 'mailroomSend',
				credentials: [credential],
				parameters: { from: FROM, ...parameters },
				...settings,
			});
			return { server, send, credential };
		},
	};
	beforeAll(async () => void (lab.n8n = await (options ? startN8n(options) : sharedN8n())));
	afterEach(() => Promise.all(servers.splice(0).map((server) => server.stop())));
	afterAll(() => lab.n8n?.close());
	return lab;
}
