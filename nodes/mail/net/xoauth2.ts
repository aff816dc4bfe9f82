export { withLogin, xoauth2Response } from './login';
