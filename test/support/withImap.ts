import { ImapFlow } from 'imapflow';

interface Credential {
	host: string;
	port: number;
	user: string;
	password: string;
	caCertificate: string;
}

/** Uses an account over TLS, as another person's mail program would. */
export async function withImap<T>(credential: Credential, use: (client: ImapFlow) => Promise<T>) {
	const { host, port, user, password: pass, caCertificate: ca } = credential;
	const client = new ImapFlow({
		host,
		port,
		secure: true,
		tls: { ca },
		auth: { user, pass },
		logger: false,
		disableAutoEnable: true,
	});
	// The command under way fails with the same error.
	client.on('error', () => {});
	try {
		await client.connect();
		return await use(client);
	} finally {
		client.close();
	}
}
